"""The files that the record names, against their digests."""

import json
import os
import re
from collections.abc import Iterator

from praxist_pipeline.files import digest_file
from praxist_pipeline.reports.read_ahead import reading_ahead
from praxist_pipeline.reports.verification.snapshot import Snapshot, Values, guarded
from praxist_pipeline.store.outputs import output_folder, outputs_are_intact
from praxist_pipeline.task.schema import PARAMETERS_FILE
from praxist_pipeline.task.trees import FileRef, differences, list_files
from praxist_pipeline.task.variants import Variant

_DIGEST = re.compile("[0-9a-f]{64}")


def check_frozen_task(snapshot: Snapshot) -> Iterator[str]:
    folder, frozen = snapshot.research.folder, snapshot.research.fingerprint
    for root, manifest in ((folder.task, frozen.task), (folder.baseline, frozen.baseline)):
        paths = list_files(root, use_gitignore=False) if root.is_dir() else {}
        # A private file is frozen even under a name that a listing passes over, such as .env.
        paths |= {name: root / name for name in manifest.keys() - paths.keys() if (root / name).is_file()}
        found = {name: FileRef.of(path) for name, path in reading_ahead(paths.items(), lambda file: file[1:])}
        for name, how in differences(manifest, found).items():
            yield f"The frozen file {root / name} was {how}."


def check_variants(snapshot: Snapshot) -> Iterator[str]:
    stored = snapshot.tables["variant"]
    measured = {row["variant"]: key for key, row in snapshot.rows("result").items() if row["variant"]}
    for digest, result in measured.items():
        if digest not in stored:
            yield f"The variant row {digest}, which result {result} measured, is missing."
        else:
            yield from guarded(f"The variant row {digest}", _check_variant(snapshot, stored[digest]))


def _check_variant(snapshot: Snapshot, row: Values) -> Iterator[str]:
    research = snapshot.research
    if Variant(research.fingerprint.baseline_digest, row["changes"], {}).digest != row["digest"]:
        yield f"The variant row {row['digest']} lists other files than its digest stands for."
    elif row["sealed_in"] is None and row["parameters"] and (ref := row["changes"].get(PARAMETERS_FILE)):
        written = json.loads(research.read_blob(ref[0]))
        if any(written[name] != value for name, value in row["parameters"].items() if not isinstance(value, str)):
            yield f"The variant row {row['digest']} has other parameters than its {PARAMETERS_FILE}."


def check_blobs(snapshot: Snapshot) -> Iterator[str]:
    """Summaries, the files of variants, and whatever else is stored under its digest."""
    folder, uses = snapshot.research.folder, dict(_uses(snapshot))
    if snapshot.generation is None:
        others = (shelf.name + name for shelf in folder.root.glob("blobs/*/") for name in os.listdir(shelf))
        uses = dict.fromkeys(filter(_DIGEST.fullmatch, others), "A stored file") | uses
    blobs = ((digest, use, folder.blob(digest)) for digest, use in uses.items())
    for digest, use, path in reading_ahead(blobs, lambda blob: blob[2:]):
        if not path.is_file():
            yield f"{use} is missing: {path}"
        elif digest_file(path) != digest:
            yield f"{use} was changed: {path}"


def _uses(snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    """Where several rows name one blob, the last of them is the one to report."""
    for table in snapshot.tables.keys() - {"result", "variant"}:
        rows = snapshot.rows(table)
        for column in (name for name in next(iter(rows.values()), ()) if name.endswith(("_digest", "blob"))):
            for key, row in rows.items():
                if isinstance(row[column], str) and _DIGEST.fullmatch(row[column]):
                    yield row[column], f"The {column.removesuffix('_digest')} of the {table} row {key}"
    for key, row in snapshot.rows("result").items():
        if row["summary_digest"]:
            yield str(row["summary_digest"]), f"The summary of result {key}"
    for key, row in snapshot.rows("variant").items():
        for path, ref in row["changes"].items() if isinstance(row["changes"], dict) else ():
            if ref:
                yield str(ref[0]), f"The file {path} of variant {key}"
    for number, marker in snapshot.markers_in_scope().items():
        yield str(marker["digests"]["seal"]), f"The seal of marker {number}"
    yield str(snapshot.row["task_digest"]), "The frozen task's fingerprint"


def check_outputs(snapshot: Snapshot) -> Iterator[str]:
    research = snapshot.research
    for key, row in snapshot.rows("result").items():
        has_ended, recorded = row["arrival"] is not None, row["output_digest"]
        folder = output_folder(research, key)
        if has_ended and (recorded or os.path.lexists(folder)) and not outputs_are_intact(research, key, recorded):
            yield f"An output of result {key} was changed, added or removed: {folder}"
