"""Which cheap stage, if any, is worth scouting at."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from praxist_pipeline.evidence.observations import Observation
from praxist_pipeline.peers.search.space import Array
from praxist_pipeline.peers.search.trials import Trials
from praxist_pipeline.task.schema import Task

ASSUMED_COST = 0.2
DEAREST_SCOUT = 0.5
LEAST_PAIRS = 5
USEFUL_AGREEMENT = 0.4
BROKEN_AFTER = 4
LONGEST_PERIOD = 8
# What a peer spends on scouts between two promotions, in full evaluations.
SCOUTING_EFFORT = 1.6


@dataclass(frozen=True)
class Scouting:
    stage: str | None
    """None where everything runs at the full stage."""
    doubts: tuple[str, ...] = ()
    """Why cheaper stages were passed over."""
    cost: float = 1.0
    """As a share of the full stage's."""

    @property
    def period(self) -> int:
        """A peer may promote a scout at one experiment in so many."""
        return min(LONGEST_PERIOD, round(SCOUTING_EFFORT / max(self.cost, 0.01)))


def choose_scouting(task: Task, trials: Trials, observations: Sequence[Observation]) -> Scouting:
    """The cheapest stage that the evidence does not speak against."""
    doubts: list[str] = []
    full_effort = _effort(observations, task.full_stage) or 1.0
    for index, stage in enumerate(task.evaluator.stages[: trials.full]):
        effort = _effort(observations, stage)
        cost = ASSUMED_COST if effort is None else effort / full_effort
        paired = (trials.repeats[:, index] > 0) & (trials.repeats[:, trials.full] > 0)
        pairs = int(paired.sum())
        agreement = rank_agreement(trials.scores[paired, index, 0], trials.scores[paired, trials.full, 0])
        if cost > DEAREST_SCOUT:
            doubts.append(f"{stage} costs {cost:.0%} of {task.full_stage}")
        elif pairs >= LEAST_PAIRS and agreement + _standard_error(pairs) < USEFUL_AGREEMENT:
            doubts.append(
                f"{stage} ranks variants unlike {task.full_stage} (agreement {agreement:.2f} over {pairs} variants)"
            )
        elif trials.attempts[:, index].sum() >= BROKEN_AFTER and not trials.repeats[:, index].any():
            doubts.append(f"{stage} has never given a score")
        else:
            return Scouting(stage, tuple(doubts), cost)
    return Scouting(None, doubts=tuple(doubts))


def rank_agreement(cheap: Array, full: Array) -> float:
    """1 for the same order, -1 for the reverse. Unlike in Kendall's tau, a pair counts by its gap at the full stage.

    A stage that tells good from bad is of use even though it shuffles near ties.
    """
    if len(full) > 2:
        full = np.maximum(full, np.sort(full)[1])  # or one diverged run would decide alone
    full = full / (abs(full).max(initial=0) or 1)
    gaps = full[:, None] - full
    return float((np.sign(cheap[:, None] - cheap) * gaps).sum() / abs(gaps).sum()) if gaps.any() else 1.0


def _standard_error(pairs: int) -> float:
    return math.sqrt(2 * (2 * pairs + 5) / (9 * pairs * (pairs - 1)))


def _effort(observations: Sequence[Observation], stage: str) -> float | None:
    ratios = [o.effort_ratio for o in observations if o.stage == stage and o.effort_ratio is not None]
    return statistics.median(ratios) if ratios else None
