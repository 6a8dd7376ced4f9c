"""A file's hunks, quickly enough for thousands of small edits. difflib alone would index the whole file for each."""

import io
from collections.abc import Iterator
from difflib import Match, SequenceMatcher

IN_STEP = 3
"""This many equal lines end an edit."""
_NEARBY = [(skipped, both - skipped) for both in range(1, 30) for skipped in range(both + 1)]


class _Matcher(SequenceMatcher[str]):
    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._blocks = [*_equal_runs(old, new), Match(len(old), len(new), 0)]

    def get_matching_blocks(self) -> list[Match]:
        return self._blocks


def _equal_runs(old: list[str], new: list[str]) -> Iterator[Match]:
    """Steps over what is equal, and gives difflib only each edit, or all that follows a long one."""
    i = j = 0
    while i < len(old) and j < len(new):
        size, most = 0, min(len(old) - i, len(new) - j)
        while size < most and old[i + size] == new[j + size]:
            size += 1
        if size:
            yield Match(i, j, size)
            i, j = i + size, j + size
            continue
        ends = ((i + a, j + b) for a, b in _NEARBY)
        in_step = ((a, b) for a, b in ends if old[a : a + IN_STEP] == new[b : b + IN_STEP])
        end_i, end_j = next(in_step, (len(old), len(new)))
        if not set(old[i:end_i]).isdisjoint(new[j:end_j]):
            for a, b, size in SequenceMatcher(None, old[i:end_i], new[j:end_j]).get_matching_blocks()[:-1]:
                yield Match(i + a, j + b, size)
        i, j = end_i, end_j


def hunks(before: bytes, after: bytes) -> str:
    old, new, parts = _lines(before), _lines(after), []
    for group in _Matcher(old, new).get_grouped_opcodes():
        parts.append(f"@@ -{_span(group[0][1], group[-1][2])} +{_span(group[0][3], group[-1][4])} @@\n")
        for kind, i, end_i, j, end_j in group:
            if kind == "equal":
                parts += [f" {line}" for line in old[i:end_i]]
            else:
                parts += [f"-{line}" for line in old[i:end_i]] + [f"+{line}" for line in new[j:end_j]]
    return "".join(parts)


def _lines(content: bytes) -> list[str]:
    lines = io.StringIO(content.decode(errors="backslashreplace"), newline="\n").readlines()
    if lines and not lines[-1].endswith("\n"):
        lines[-1] += "\n\\ No newline at end of file\n"
    return lines


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"
