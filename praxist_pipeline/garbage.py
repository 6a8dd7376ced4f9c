"""Python's garbage collector, set for this program."""

import gc


def collect_rarely() -> None:
    """Imports and boundaries make many objects and little garbage. Collecting would take a third of their time."""
    gc.set_threshold(500_000, 3, 3)
