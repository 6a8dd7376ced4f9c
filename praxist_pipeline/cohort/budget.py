"""The budgets that the scheduler keeps: experiments, evaluator time and wall time."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import ColumnElement, func, select

from praxist_pipeline.evidence.confirmation import planned_repeats
from praxist_pipeline.missions.ledger import spent
from praxist_pipeline.store.evidence import RESULT, read_evidence
from praxist_pipeline.store.inheritance import baseline_evidence, current_frontier
from praxist_pipeline.store.leases import Lease
from praxist_pipeline.store.research import Research
from praxist_pipeline.task.schema import Task

# Repeats vary, and a confirmation that just fails to fit is worse than one evaluation less of search.
HOLD_BACK_MARGIN = 1.2


def experiments_started(research: Research, *conditions: ColumnElement[bool]) -> int:
    query = select(func.count()).where(RESULT.research == research.name, RESULT.started_at.is_not(None), *conditions)
    with research.store.read() as session:
        return session.connection().scalar(query) or 0


class SearchBudget:
    """What the search may still use, with the confirmation's share held back."""

    def __init__(self, lease: Lease, task: Task) -> None:
        research = lease.research
        self._lease, self._limits = lease, task.budget
        self._started = experiments_started(research) if task.budget.experiments else 0
        self._seconds = spent(research).evaluator_ms / 1000
        self._stage_seconds: dict[str, tuple[float, int]] = defaultdict(lambda: (0.0, 0))
        self._baseline_seconds, best_seconds = seconds_of_the_arms(research, task)
        self._best_seconds = max(self._baseline_seconds, best_seconds)
        self._repeats = planned_repeats(task, research.row().planned, self._baseline_seconds)
        self.experiments_for_the_generation: int | None = None
        if task.budget.experiments:
            own = experiments_started(research, RESULT.generation == research.committed(), RESULT.kind == "experiment")
            self.experiments_for_the_generation = task.budget.experiments - 2 * self._repeats - self._started + own

    @classmethod
    def admits_a_generation(cls, lease: Lease, task: Task) -> bool:
        if not (task.budget.experiments or task.budget.evaluator_seconds or task.budget.wall_seconds):
            return True
        budget = cls(lease, task)
        return budget.admits(task.evaluator.stages[0], ()) and not budget.out_of_wall_time(task.cohort.peers)

    @property
    def _held_seconds(self) -> float:
        return HOLD_BACK_MARGIN * self._repeats * (self._baseline_seconds + self._best_seconds)

    def count_new_high(self, seconds: float) -> None:
        """It may be the one to confirm."""
        self._best_seconds = max(self._best_seconds, seconds)

    def admits(self, stage: str, running_stages: Iterable[str]) -> bool:
        limits = self._limits
        if limits.experiments and self._started + 2 * self._repeats >= limits.experiments:
            return False
        if limits.evaluator_seconds:
            promised = sum(map(self._expected_seconds, (stage, *running_stages)))
            return self._seconds + promised + self._held_seconds <= limits.evaluator_seconds
        return True

    def out_of_wall_time(self, slots: int) -> bool:
        limit = self._limits.wall_seconds
        return limit is not None and self._lease.wall_seconds() + self._held_seconds / max(slots, 1) >= limit

    def count_start(self) -> None:
        self._started += 1

    def count_time(self, stage: str, seconds: float) -> None:
        total, count = self._stage_seconds[stage]
        self._stage_seconds[stage] = total + seconds, count + 1
        self._seconds += seconds

    def _expected_seconds(self, stage: str) -> float:
        total, count = self._stage_seconds[stage]
        return total / count if count else self._baseline_seconds


def seconds_of_the_arms(research: Research, task: Task) -> tuple[float, float]:
    """What the baseline and the best took in the search. Only a budget of time needs to know."""
    if not (task.budget.evaluator_seconds or task.budget.wall_seconds):
        return 0.0, 0.0
    baseline, frontier = baseline_evidence(research, task), current_frontier(research, task)
    best = frontier and frontier.best and read_evidence(research, task, RESULT.id == frontier.best.results[0])[0]
    return baseline.result.seconds if baseline else 0.0, best.result.seconds if best else 0.0
