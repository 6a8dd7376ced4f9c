"""Choosing a search peer's next experiment."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
from threadpoolctl import ThreadpoolController

from praxist_pipeline.evidence.observations import Observation
from praxist_pipeline.evidence.quorum import mature_quorum
from praxist_pipeline.evidence.results import Intent
from praxist_pipeline.peers.search.hypotheses import describe_change, describe_expectation, shown
from praxist_pipeline.peers.search.knowledge import Knowledge
from praxist_pipeline.peers.search.pools import Pool, Pools
from praxist_pipeline.peers.search.sharing import Claims
from praxist_pipeline.peers.search.situation import Situation, Suggestion
from praxist_pipeline.peers.search.space import Array, Space, Values
from praxist_pipeline.peers.search.surrogate import expected_gain
from praxist_pipeline.task.runtimes import SearchRuntime

__all__ = ["Situation", "Suggestion", "suggest"]

# Weights on the model's doubt. Below 1, since the cohort's other peers explore too.
BOLDNESS = 0.4
RANGING_BOLDNESS = 0.6
PROMOTION_BOLDNESS = 1.0
# A scout is promoted only within this many standard deviations of the best mature result.
PROMISE = 0.5
QUORUM_PERIOD = 4
REFINED = 64
# Only a full result can count, so a refining peer's scout must teach this many times as much for its cost,
SCOUT_PREMIUM = 6.0
# or nearly all that the full result would.
AMPLE_WORTH = 0.9
LEAST_TO_JUDGE_WORTH = 5


def suggest(situation: Situation, own: Sequence[Observation], remaining: int) -> Suggestion | None:
    """A pure function of its arguments. None ends the peer's work; `remaining` counts this experiment."""
    if remaining < 1:
        return None
    turn, runtime = Turn(situation, own, remaining), situation.task.runtime
    # Sums round differently when they are split over another number of threads.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return turn.at_random() if isinstance(runtime, SearchRuntime) and runtime.method == "random" else turn.guided()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


class Turn:
    def __init__(self, situation: Situation, own: Sequence[Observation], remaining: int) -> None:
        self.situation, self.own, self.remaining = situation, own, remaining
        self.task, self.full = situation.task, situation.task.full_stage
        self.space = Space(self.task.parameters)
        self.claims = Claims(situation, self.space, own)
        self.rng = situation.random("turn", situation.assignment.peer, len(own))
        self.parent = situation.parameters[situation.assignment.parent]
        self.step = max(0, len(own) - len(situation.assignment.measurements))

    @cached_property
    def knowledge(self) -> Knowledge:
        return Knowledge(self.situation, self.space, self.own)

    def at_random(self) -> Suggestion | None:
        points = self.claims.open(self.space.uniform(self.rng, 16), self.full)
        if not len(points):
            points = self.claims.open(self.space.everywhere(self.rng), self.full, any_owner=not self.space.small)
        if (values := self._first_new(points, self.full)) is None:
            return None
        family, change = describe_change(self.space, values, self.parent)
        return Suggestion(dict(values), self.full, f"{change} It is drawn at random, as a control.", family)

    def guided(self) -> Suggestion | None:
        scout = self.knowledge.scouting.stage
        if validation := self._validate_subject():
            return validation
        if scout is None:
            return self._propose(self.full)
        return (
            self._promote_if_due()
            or self._scout_baseline(scout)
            or self._propose(scout)
            or self._promote(forced=True)
            or self._propose(self.full)
        )

    def _validate_subject(self) -> Suggestion | None:
        assignment = self.situation.assignment
        if assignment.intent is not Intent.VALIDATE or assignment.subject is None:
            return None
        values = self.situation.parameters[assignment.subject]
        reason = f"The promise of {assignment.subject[:8]} has yet to be shown in full."
        return self._state(values, self.full, reason) if self._can_run(values, self.full) else None

    def _scout_baseline(self, scout: str) -> Suggestion | None:
        """The cheapest pair of results by which to judge the scouts, as its full result is already there."""
        values = self.situation.parameters[self.situation.baseline]
        if self.situation.seat or self.step or self.remaining < QUORUM_PERIOD or not self._can_run(values, scout):
            return None
        hypothesis = (
            f"Run the baseline at {scout}, to compare the stages. "
            f"If {scout} is a fair guide, it ranks the baseline by {self.task.primary} as {self.full} does."
        )
        return Suggestion(dict(values), scout, hypothesis, "compare stages")

    def _can_run(self, values: Values, stage: str) -> bool:
        point = self.space.encode([values])
        return bool(self.space.holds(point).all() and not self.claims.tried(point, stage).any())

    def _promote_if_due(self) -> Suggestion | None:
        quorum = mature_quorum(self.situation.peers, self.task.synthesis_trigger.mature_quorum_fraction)
        owes_result = self.situation.seat < quorum and not any(observation.eligible for observation in self.own)
        period = self.knowledge.scouting.period
        # Counted back from the end, so that a peer's last experiment can use all its scouts.
        if (self.remaining - 1) % (min(period, QUORUM_PERIOD) if owes_result else period):
            return None
        promotion = self._promote(forced=owes_result)
        # Without a last resort the generation could end with nothing that counts.
        return promotion or (self._propose(self.full) if owes_result and self.remaining == 1 else None)

    def _promote(self, *, forced: bool) -> Suggestion | None:
        """The best waiting scout among this peer's own and its share of those that earlier generations left."""
        knowledge, trials, fitted = self.knowledge, self.knowledge.trials, self.knowledge.fitted
        to_beat = knowledge.to_beat(self.full)
        promising = fitted.viable & (fitted.mean + PROMISE * fitted.deviation >= to_beat)
        rows = np.flatnonzero(
            (trials.repeats[:, knowledge.scout] > 0)
            & ~self.claims.tried(trials.points, self.full)
            & (knowledge.mine | self.claims.owned(trials.points))
            & (promising | forced)
        )
        if not len(rows):
            return None
        row = rows[expected_gain(fitted, to_beat, PROMOTION_BOLDNESS)[rows].argmax()]
        seen = shown(self.task.sign * float(trials.scores[row, knowledge.scout, 0]))
        reason = f"It gave {self.task.primary} {seen} at {knowledge.scouting.stage}, which should carry over."
        return self._state(trials.parameters[row], self.full, reason)

    def _propose(self, stage: str) -> Suggestion | None:
        for pool in Pools(self.situation, self.space, self.knowledge, self.rng, self.step, self.step + self.remaining):
            points = self._ranked(pool, pool.points, stage)
            if pool.refine and len(points):
                closer = self.space.near(self.rng, points[:3], REFINED, (0.003, 0.1))
                points = self._ranked(pool, np.concatenate([points[:8], closer]), stage)
            if values := self._first_new(points, stage):
                in_full = pool.close or (pool.refine and self._scout_is_no_use(values))
                return self._state(values, self.full if in_full else stage, pool.reason)
        return None

    def _scout_is_no_use(self, values: Values) -> bool:
        knowledge = self.knowledge
        if knowledge.scout is None or not knowledge.refining or len(knowledge.ranking) < LEAST_TO_JUDGE_WORTH:
            return False
        worth = knowledge.surrogate.scout_worth(self.space.encode([values]))
        return worth < min(SCOUT_PREMIUM * knowledge.scouting.cost, AMPLE_WORTH)

    def _ranked(self, pool: Pool, points: Array, stage: str) -> Array:
        knowledge = self.knowledge
        points = self.claims.open(points, stage, any_owner=pool.any_owner)
        if pool.close:
            return points
        to_beat = knowledge.to_beat(stage) if pool.to_beat is None else pool.to_beat
        boldness = RANGING_BOLDNESS if knowledge.ranging else BOLDNESS
        gains = expected_gain(knowledge.surrogate.forecast(points), to_beat, boldness)
        return points[np.argsort(-gains, kind="stable")]

    def _first_new(self, points: Array, stage: str) -> Values | None:
        """Decoding rounds, which can turn a new point into a tried one."""
        decoded = (self.space.decode(point, self.parent) for point in points)
        return next((values for values in decoded if not self.claims.tried(self.space.encode([values]), stage)), None)

    def _state(self, values: Values, stage: str, reason: str) -> Suggestion:
        family, change = describe_change(self.space, values, self.parent)
        expectation = describe_expectation(self.task, self.knowledge, self.space.encode([values]))
        return Suggestion(dict(values), stage, f"{change} {reason} {expectation}", family)
