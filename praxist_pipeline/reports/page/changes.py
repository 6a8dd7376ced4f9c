"""Diffs for reading, within limits that keep a page light."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from sqlmodel import select

from praxist_pipeline.reports.diffs import changed_paths, file_header, stored_file
from praxist_pipeline.reports.page.hunks import hunks
from praxist_pipeline.reports.read_ahead import reading_ahead
from praxist_pipeline.store.tables.evidence import VariantRow
from praxist_pipeline.store.variants import Variants
from praxist_pipeline.task.schema import PARAMETERS_FILE
from praxist_pipeline.task.trees import FileRef
from praxist_pipeline.task.variants import Variant

MAX_FILE_BYTES = 512 << 10
DIFF_CHARACTERS = 40_000
ALL_DIFFS_CHARACTERS = 6_000_000
ALL_COMPARED_BYTES = 60 << 20
CUT = "[Cut here. `prax diff` and `prax show` give the whole.]\n"


class DiffReader:
    """Counts what it has compared, since that is what takes the time."""

    def __init__(self, variants: Variants) -> None:
        self._variants = variants
        self.compared = 0

    def diff(self, old: Variant, new: Variant, limit: int = DIFF_CHARACTERS) -> str:
        text = ""
        for path in changed_paths(self._variants, old, new):
            text += self._of_file(path, old, new)
            if len(text) > limit:
                return f"{text[:limit]}\n{CUT}"
        return text

    def _of_file(self, path: str, old: Variant, new: Variant) -> str:
        files = [stored_file(self._variants, variant, path) for variant in (old, new)]
        before, after = (file.content if file else b"" for file in files)
        self.compared += len(before) + len(after)
        header = file_header(path, *files).decode()
        if any(len(content) > MAX_FILE_BYTES or b"\0" in content for content in (before, after)):
            return f"{header}[Binary or large: {len(before):,} to {len(after):,} bytes.]\n"
        return header + hunks(before, after)


def every_variant(variants: Variants) -> dict[str, Variant]:
    query = select(VariantRow.digest, VariantRow.changes, VariantRow.parameters)
    baseline = variants.baseline
    with variants.research.store.read() as session:
        return {baseline.digest: baseline} | {
            digest: Variant(baseline.baseline, {path: ref and FileRef(*ref) for path, ref in changes.items()}, values)
            for digest, changes, values in session.exec(query.where(VariantRow.research == variants.research.name))
        }


def only_parameters_differ(variants: Variants, old: Variant, new: Variant) -> bool:
    """Then a table of them says all that a diff would. Only the search is sure to write nothing else there."""
    paths = changed_paths(variants, old, new)
    searched = variants.task.runtime.kind == "search" and old.parameters != new.parameters
    return not paths or (searched and paths == [PARAMETERS_FILE])


def diffs_within_limits(
    variants: Variants, known: Mapping[str, Variant], pairs: Iterable[tuple[str, str]]
) -> dict[tuple[str, str], str]:
    """For pairs of parent and variant, the most wanted first. Those past the limits are left out."""
    wanted = {(old, new): (known[old], known[new]) for old, new in pairs if old in known and new in known}
    found = {pair: "" for pair, sides in wanted.items() if only_parameters_differ(variants, *sides)}
    reader, size, rest = DiffReader(variants), 0, [pair for pair in wanted if pair not in found]
    for pair in reading_ahead(rest, lambda pair: _new_blobs(variants, *wanted[pair])):
        if size >= ALL_DIFFS_CHARACTERS or reader.compared >= ALL_COMPARED_BYTES:
            break
        found[pair] = reader.diff(*wanted[pair])
        size += len(found[pair])
    return found


def _new_blobs(variants: Variants, old: Variant, new: Variant) -> list[Path]:
    written = (ref for path, ref in new.changes.items() if ref and ref != old.changes.get(path))
    return [variants.research.folder.blob(ref.digest) for ref in written]
