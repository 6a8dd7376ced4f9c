"""Making variants and reading their files."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from sqlalchemy import bindparam
from sqlmodel import Session, col, select

from praxist_pipeline.errors import NotFound
from praxist_pipeline.store.queries import in_chunks, insert_new
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.evidence import VariantRow
from praxist_pipeline.task.blocks import Scalar
from praxist_pipeline.task.schema import PARAMETERS_FILE, Task
from praxist_pipeline.task.trees import FileRef, Manifest
from praxist_pipeline.task.variants import (
    MAX_VARIANT_BYTES,
    EditRefused,
    Variant,
    check_markers,
    declared_parameters,
    surface_path,
)

_VARIANTS = VariantRow.table().c
_STARTING_WITH = (
    select(_VARIANTS.digest, _VARIANTS.changes, _VARIANTS.parameters)
    .where(_VARIANTS.research == bindparam("research"), _VARIANTS.digest.between(bindparam("first"), bindparam("last")))
    .limit(2)
)


@dataclass(frozen=True)
class Variants:
    research: Research
    task: Task
    _known: dict[str, Variant] = field(default_factory=dict, compare=False)

    @cached_property
    def _baseline_files(self) -> Manifest:
        return self.research.fingerprint.baseline

    @cached_property
    def baseline(self) -> Variant:
        return self._with_parameters({})

    def get(self, digest: str) -> Variant:
        """By its digest, or by a start of it that only one variant has."""
        if self.baseline.digest.startswith(digest) and len(digest) >= 4:
            return self.baseline
        if digest in self._known:
            return self._known[digest]
        found = self.research.store.fetch(_STARTING_WITH, research=self.research.name, first=digest, last=digest + "z")
        rows = [row for row in found if row.digest.startswith(digest)]
        if len(rows) != 1:
            how_many = "More than one variant" if rows else "No variant"
            raise NotFound(f'{how_many} of {self.research.name} starts with "{digest[:64]}".')
        changes = {path: ref and FileRef(*ref) for path, ref in rows[0].changes.items()}
        variant = self._known[rows[0].digest] = Variant(self.baseline.baseline, changes, rows[0].parameters)
        return variant

    def files(self, variant: Variant) -> Manifest:
        return {path: ref for path, ref in sorted({**self._baseline_files, **variant.changes}.items()) if ref}

    def ref(self, variant: Variant, path: str) -> FileRef | None:
        return variant.changes.get(path, self._baseline_files.get(path))

    def read(self, variant: Variant, path: str) -> bytes | None:
        if path in variant.changes:
            ref = variant.changes[path]
            return self.research.read_blob(ref.digest) if ref else None
        return (self.research.folder.baseline / path).read_bytes() if path in self._baseline_files else None

    def derive(
        self, parent: Variant, contents: Mapping[str, bytes | None], executable: Mapping[str, bool] | None = None
    ) -> Variant:
        """The parent with whole files written or, for None, deleted. Raises EditRefused outside the work surface."""
        if sum(len(content or b"") for content in contents.values()) > MAX_VARIANT_BYTES:
            raise EditRefused(f"A change may write at most {MAX_VARIANT_BYTES >> 20} MiB.")
        changes = dict(parent.changes)
        for given, content in contents.items():
            path = surface_path(self.task, given)
            if self.task.edit_markers:
                check_markers(self.task, path, self.read(self.baseline, path), content)
            before = self.ref(parent, path)
            runs = (executable or {}).get(given, before is not None and before.executable)
            changes[path] = None if content is None else FileRef(self.research.write_blob(content), runs)
            if changes[path] == self._baseline_files.get(path):
                del changes[path]
        variant = self._with_parameters(dict(sorted(changes.items())))
        if any(ref and self.ref(parent, path) is None for path, ref in changes.items()):
            _refuse_clashes(self.files(variant))
        return variant

    def surface(self, parent: Variant, variant: Variant) -> tuple[str, ...]:
        """What differs: files, with params.json broken down into its parameters."""
        paths = {
            path for path in (*parent.changes, *variant.changes) if self.ref(parent, path) != self.ref(variant, path)
        }
        names = {name for name, value in variant.parameters.items() if parent.parameters.get(name) != value}
        return tuple(sorted((paths - {PARAMETERS_FILE}) | names if names else paths))

    def parameters(self, digests: Collection[str]) -> dict[str, dict[str, Scalar]]:
        query = select(VariantRow.digest, VariantRow.parameters).where(VariantRow.research == self.research.name)
        with self.research.store.read() as session:
            return {
                digest: dict(parameters)
                for chunk in in_chunks(digests)
                for digest, parameters in session.exec(query.where(col(VariantRow.digest).in_(chunk)))
            }

    def _with_parameters(self, changes: Mapping[str, FileRef | None]) -> Variant:
        variant = Variant(self.research.fingerprint.baseline_digest, changes, {})
        if not self.task.parameters:
            return variant
        return Variant(variant.baseline, changes, declared_parameters(self.task, self.read(variant, PARAMETERS_FILE)))


def save_variant(session: Session, research: str, variant: Variant) -> None:
    changes, parameters = dict(variant.changes), dict(variant.parameters)
    insert_new(session, VariantRow, research=research, digest=variant.digest, changes=changes, parameters=parameters)


def _refuse_clashes(files: Manifest) -> None:
    for folder in {str(parent) for path in files for parent in PurePosixPath(path).parents} & files.keys():
        raise EditRefused(f"{folder} would be both a file and a folder.")
