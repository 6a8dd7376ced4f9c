"""Checking that a research's record is whole and untouched. It writes nothing and needs neither lease nor data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from praxist_pipeline.files import digest_bytes
from praxist_pipeline.garbage import without_collecting
from praxist_pipeline.reports.verification import chain, files, rows, rules, totals
from praxist_pipeline.reports.verification.snapshot import Snapshot, guarded, take_snapshot
from praxist_pipeline.store.research import Research

CHECKS: dict[str, Callable[[Snapshot], Iterator[str]]] = {
    "The generations": chain.check_generations,
    "The research's row": chain.check_research,
    "The sealed rows": rows.check_seals,
    "The rows added since": rows.check_additions,
    "The frozen task": files.check_frozen_task,
    "The variants": files.check_variants,
    "The blobs": files.check_blobs,
    "The outputs": files.check_outputs,
    "The summaries": rules.check_summaries,
    "Maturity and lanes": rules.check_boundaries,
    "The confirmations": rules.check_confirmations,
    "The running totals": totals.check_totals,
    # Last, which gives a live run the most time to publish a marker that it has just stored.
    "The marker files": chain.check_marker_files,
}


@dataclass(frozen=True)
class Verification:
    problems: tuple[str, ...]
    """Each names what differs."""
    uncovered: dict[str, list[str]]
    """By table, the keys of the rows that no marker covers yet."""
    markers: int
    sealed_rows: int
    head: str | None
    """The SHA-256 of the newest marker, on which all else hangs."""

    @property
    def ok(self) -> bool:
        return not self.problems


@without_collecting()
def verify(research: Research, *, generation: int | None = None, track: int | None = None) -> Verification:
    """All of it, or what one generation or one of its tracks rests on. That generation may still be pending."""
    snapshot = take_snapshot(research, generation, track)
    problems = [*snapshot.unreadable]
    for subject, check in CHECKS.items():
        problems += guarded(subject, check(snapshot))
    uncovered = {
        table: keys
        for table in snapshot.tables
        if (keys := [key for key, row in snapshot.rows(table).items() if row["sealed_in"] is None])
    }
    newest = max(snapshot.markers, default=None)
    return Verification(
        problems=tuple(dict.fromkeys(problems)),
        uncovered=uncovered,
        markers=len(snapshot.markers),
        sealed_rows=sum(len(snapshot.rows(table)) for table in snapshot.tables) - sum(map(len, uncovered.values())),
        head=None if newest is None else digest_bytes(snapshot.generations[newest]["marker"]),
    )
