"""The evidence that one boundary decides on: its own, and the bounded state that it inherited."""

from bisect import insort
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

from sqlalchemy import select

from praxist_pipeline.evidence.findings import Dossier, Finding
from praxist_pipeline.evidence.maturity import Evidence
from praxist_pipeline.evidence.quorum import Tally
from praxist_pipeline.planning.inheritance import Inheritance
from praxist_pipeline.retention.frontier import Contest, Frontier, hold_contest, promote
from praxist_pipeline.retention.incubator import Incubator, incubate
from praxist_pipeline.store.evidence import (
    FINDING,
    RESULT,
    boundary_evidence,
    cutoff_of,
    evidence_by_variant,
    precedence,
    read_findings,
)
from praxist_pipeline.store.inheritance import read_inheritance
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.lifecycle import TrackRow
from praxist_pipeline.task.schema import Task


@dataclass
class BoundaryView:
    """Valid once the cutoff is fixed."""

    research: Research
    task: Task
    number: int
    _contests: dict[frozenset[str], Contest] = field(default_factory=dict)

    @cached_property
    def cutoff(self) -> int:
        return cutoff_of(self.research, self.number)

    @cached_property
    def inherited(self) -> Inheritance:
        return read_inheritance(self.research, self.task, self.number)

    @cached_property
    def evidence(self) -> list[Evidence]:
        return boundary_evidence(self.research, self.task, self.number)

    @cached_property
    def dossier(self) -> Dossier:
        """Of each variant with a new result, and of its parents."""
        results = [item.result for item in self.evidence]
        variants = {digest for result in results for digest in (result.variant, *result.parents) if digest}
        found = evidence_by_variant(self.research, self.task, variants, up_to=cutoff_of(self.research, self.number - 1))
        for item in self.evidence:
            if item.result.variant:
                insort(found.setdefault(item.result.variant, []), item, key=precedence)
        # A repeat names no parent, yet it is judged against the parent of the result that it repeats.
        repeated = (item for result in results if result.replicate for item in found[result.variant or ""])
        parents = {parent for item in repeated for parent in item.result.parents} - variants
        return found | evidence_by_variant(self.research, self.task, parents, up_to=self.cutoff)

    @cached_property
    def findings(self) -> list[Finding]:
        return read_findings(self.research, FINDING.generation == self.number)

    def tally(self) -> Tally:
        tracks = TrackRow.table()
        with self.research.store.read() as session:
            sizes = select(tracks.c.peers).filter_by(research=self.research.name, generation=self.number)
            tally = Tally(self.task.synthesis_trigger, sum(session.connection().scalars(sizes)))
        for item in self.evidence:
            if not item.result.late:
                tally.count_result(item)
        return tally

    def frontier(self, retracted: Collection[str]) -> Frontier:
        before = replace(self.inherited.frontier, retracted=tuple(sorted(retracted)))
        return promote(before, self._contest(frozenset(retracted)), self.evidence, self.task)

    def incubator(self, frontier: Frontier) -> Incubator:
        inherited, contest = self.inherited, self._contest(frozenset(frontier.retracted))
        before = inherited.frontier.without(frontier.retracted, self.task)
        return incubate(inherited.incubator, before, frontier, contest, self.evidence, self.dossier, self.task)

    def _contest(self, retracted: frozenset[str]) -> Contest:
        if retracted not in self._contests:
            before, dossier = self.inherited.frontier, self.dossier
            if retracted - set(before.retracted):
                # What a retracted variant had pushed out deserves its place back, so this once all of history competes.
                dossier = evidence_by_variant(self.research, self.task, self._all_variants(), up_to=self.cutoff)
            reference = [before.baseline] if before.baseline.note is None else []
            inherited = (*reference, *before.members, *before.runners_up, *self.inherited.incubator.members)
            self._contests[retracted] = hold_contest(inherited, dossier, retracted, self.task)
        return self._contests[retracted]

    def _all_variants(self) -> set[str]:
        query = select(RESULT.variant).where(RESULT.research == self.research.name, RESULT.variant.is_not(None))
        with self.research.store.read() as session:
            return set(session.connection().scalars(query))
