"""The files that an evaluation left in {output}."""

import os
from contextlib import suppress
from pathlib import Path

from sqlmodel import col, select

from praxist_pipeline.files import digest_file, digest_json
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.pruning import PruningRow


def _entries(folder: Path) -> dict[str, Path]:
    """By relative path. No link is followed."""
    levels = () if folder.is_symlink() else os.walk(folder)
    paths = (Path(at, name) for at, folders, files in levels for name in (*folders, *files))
    return {str(path.relative_to(folder)): path for path in sorted(paths)}


def plain_files(folder: Path) -> dict[str, Path]:
    return {name: path for name, path in _entries(folder).items() if path.is_file() and not path.is_symlink()}


def file_digests(folder: Path) -> dict[str, str]:
    digests = {}
    for name, path in _entries(folder).items():
        with suppress(FileNotFoundError):  # pruned just now
            if path.is_symlink():
                digests[name] = f"link to {os.readlink(path)}"
            elif path.is_file():
                digests[name] = digest_file(path)
    return digests


def output_digest(folder: Path) -> str | None:
    """Of the files and links in it. None if there are none."""
    digests = file_digests(folder)
    return digest_json(digests) if digests else None


def output_folder(research: Research, result: str) -> Path:
    return research.folder.result(result) / "output"


def prunings(research: Research, result: str) -> list[PruningRow]:
    query = select(PruningRow).filter_by(research=research.name, result=result).order_by(col(PruningRow.number))
    with research.store.read() as session:
        return list(session.exec(query))


def pruned_outputs(research: Research, result: str) -> dict[str, str]:
    return {name: digest for row in prunings(research, result) for name, digest in row.outputs.items()}


def outputs_are_intact(research: Research, result: str, recorded: str | None) -> bool:
    """Every file that the evaluation left is there unchanged, or was pruned."""
    digests = file_digests(output_folder(research, result))
    if (digest_json(digests) if digests else None) == recorded:
        return True
    return digest_json(pruned_outputs(research, result) | digests) == recorded
