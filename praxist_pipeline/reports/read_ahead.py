"""Asking the disk for many small files at once. Read one by one from a cold disk, they take most of a report's time."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

BATCH = 256
FIRST_BYTES = 128 << 10


def reading_ahead(items: Iterable[T], files_of: Callable[[T], Iterable[Path]]) -> Iterator[T]:
    """The same items. By the time that one is yielded, its files are on their way."""
    waiting = iter(items)
    while batch := list(islice(waiting, BATCH)):
        for item in batch if hasattr(os, "posix_fadvise") else ():
            for path in files_of(item):
                with suppress(OSError, ValueError):  # whoever reads it will say what is wrong
                    _ask_for(path)
        yield from batch


def _ask_for(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        os.posix_fadvise(descriptor, 0, FIRST_BYTES, os.POSIX_FADV_WILLNEED)
    finally:
        os.close(descriptor)
