"""Python's garbage collector, set for this program."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_rarely() -> None:
    """Imports and boundaries make many objects and little garbage. Collecting would take a third of their time."""
    gc.set_threshold(500_000, 3, 3)


@contextmanager
def without_collecting() -> Iterator[None]:
    """For reading a whole record, all of which stays in use: each collection would walk it again for nothing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
