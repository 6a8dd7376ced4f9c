"""Working on folders that untrusted code has written to. No link is ever followed."""

from __future__ import annotations

import contextlib
import itertools
import os
import stat
from collections.abc import Iterator

MAX_DEPTH = 64


def entries(folder: str) -> list[os.DirEntry[str]]:
    """What a folder holds, whatever permissions it was left with."""
    if os.lstat(folder).st_mode & 0o700 != 0o700:
        os.chmod(folder, 0o755)
    return list(os.scandir(folder))


def remove(path: str) -> None:
    try:
        is_folder = stat.S_ISDIR(os.lstat(path).st_mode)
    except FileNotFoundError:
        return
    if is_folder:
        empty(path)
        os.rmdir(path)
    else:
        os.unlink(path)


def remove_if_empty(folder: str) -> bool:
    try:
        os.rmdir(folder)
    except OSError:
        return False
    return True


def empty(folder: str) -> None:
    # Subfolders are lifted to the top, so that no nesting can pass the limits on path length or recursion.
    pending = [(entry.path, entry.is_dir(follow_symlinks=False)) for entry in entries(folder)]
    lifted = itertools.count()
    prefix = f"{folder}/{os.urandom(4).hex()}" if pending else ""
    for path, is_folder in pending:
        if not is_folder:
            os.unlink(path)
            continue
        for entry in entries(path):
            if entry.is_dir(follow_symlinks=False):
                os.chmod(entry.path, 0o700)
                pending.append((f"{prefix}{next(lifted)}", True))
                os.rename(entry.path, pending[-1][0])
            else:
                os.unlink(entry.path)
        os.rmdir(path)


def walk(folder: str, depth: int = 0) -> Iterator[os.DirEntry[str]]:
    """Everything but folders. A folder nested too deeply is given as it is."""
    for entry in entries(folder):
        if entry.is_dir(follow_symlinks=False) and depth < MAX_DEPTH and len(os.fsencode(entry.path)) < 3000:
            yield from walk(entry.path, depth + 1)
        else:
            yield entry


def size(folder: str) -> int:
    """Bytes on disk. The folder may be changing."""
    total = 0
    with contextlib.suppress(OSError):
        for entry in walk(folder):
            with contextlib.suppress(FileNotFoundError):
                total += entry.stat(follow_symlinks=False).st_blocks * 512
    return total


def make_plain(folder: str) -> list[str]:
    """Leave only readable files, folders and direct links among them. Returns what had to go."""
    odd = []
    for entry in walk(folder):
        if not entry.is_file(follow_symlinks=False):
            odd.append(entry.path)
        elif entry.stat().st_mode & 0o6400 != 0o400:
            os.chmod(entry.path, entry.stat().st_mode & 0o777 | 0o400)
    targets = {path: _inner_target(path, os.path.realpath(folder)) for path in odd}
    for path, target in targets.items():
        remove(path)
        if target:
            os.symlink(target, path)
    return [os.path.relpath(path, folder) for path, target in targets.items() if not target]


def _inner_target(link: str, root: str) -> str | None:
    if not (os.path.islink(link) and os.path.exists(link)):
        return None
    parent, target = os.path.realpath(os.path.dirname(link)), os.path.realpath(link)
    # Links to folders are kept only at the top, where they cannot form a loop.
    plain = os.path.isfile(target) or (parent == root and os.path.isdir(target))
    return os.path.relpath(target, parent) if plain and target.startswith(root + "/") else None


def read_plain(path: str, limit: int) -> bytearray:
    """A regular file's content. Raises ValueError with what is wrong with it."""
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        raise ValueError("was not written") from None
    if not stat.S_ISREG(status.st_mode):
        kinds = {stat.S_IFLNK: "a link", stat.S_IFIFO: "a FIFO", stat.S_IFDIR: "a folder"}
        raise ValueError(f"is {kinds.get(stat.S_IFMT(status.st_mode), 'a special file')}, not a regular file")
    if status.st_size > limit:
        raise ValueError(f"is larger than the limit of {limit >> 20} MiB")
    if not status.st_mode & 0o400:
        os.chmod(path, 0o600)
    content = bytearray(status.st_size)
    with open(path, "rb", buffering=0) as file:
        file.readinto(content)
    return content
