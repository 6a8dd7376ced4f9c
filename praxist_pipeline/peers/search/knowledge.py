"""What one peer can conclude, at one moment, from the inherited history and its own results."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from praxist_pipeline.evidence.observations import Observation
from praxist_pipeline.evidence.results import Intent
from praxist_pipeline.peers.search.situation import Situation
from praxist_pipeline.peers.search.space import Array, Mask, Space
from praxist_pipeline.peers.search.stages import choose_scouting
from praxist_pipeline.peers.search.surrogate import Forecast, Surrogate, Trade, View
from praxist_pipeline.peers.search.trials import Trials
from praxist_pipeline.planning.history import HISTORY_LIMIT, keep_informative

LONGEST_STRIDE = 32
TRADING_TURN = 3
VALLEY_DEPTH = 0.1
SEATS_PER_REFINER = 4
LOUD_NOISE = 0.02


class Knowledge:
    def __init__(self, situation: Situation, space: Space, own: Sequence[Observation]) -> None:
        self._situation, self._space = situation, space
        task = situation.task
        # Fitting is the dear step, so its input moves in strides and the fit between two strides comes from a cache.
        stride = min(max(2, len(situation.history) // 2, (1 << len(own).bit_length()) // 8), LONGEST_STRIDE)
        count = len(own) // stride * stride
        self._settled = keep_informative(task, situation.history, own[:count], HISTORY_LIMIT)
        known = [*self._settled, *own[count:]]
        self._all_settled = count == len(own)
        self.trials = Trials(task, space, known)
        self.scouting = choose_scouting(task, self.trials, known)
        self.scout = None if self.scouting.stage is None else task.evaluator.stages.index(self.scouting.stage)
        self.ranging = situation.assignment.intent in (Intent.EXPLORE, Intent.RESTART)
        """The peer looks for other hills than the best's."""
        made = {observation.variant for observation in own}
        self.mine: Mask = np.array([variant in made for variant in self.trials.variants], dtype=bool)

    @cached_property
    def trade(self) -> Trade | None:
        """One peer in three also values another axis, and so extends the Pareto front."""
        situation, axes = self._situation, len(self._situation.task.axes)
        # The first peer builds on the best, so it takes no turn unless it is alone.
        others = max(1, situation.peers - 1)
        turn = situation.generation * others + situation.seat
        if axes == 1 or turn % TRADING_TURN != TRADING_TURN - 1 or situation.seat == 0 < situation.peers - 1:
            return None
        rng = situation.random("trade", situation.seat)
        return Trade(int(rng.integers(1, axes)), float(rng.uniform(0.15, 0.7)))

    @property
    def refining(self) -> bool:
        """The peer works on the best at the full stage.

        Peers do not see each other's results, so eight full evaluations by one teach more than two each by four.
        Where there is a cheap stage, the others scout.
        """
        has_the_seat = self.scout is None or self._situation.seat % SEATS_PER_REFINER == 0
        return has_the_seat and not self.ranging and self.trade is None

    @cached_property
    def surrogate(self) -> Surrogate:
        settled = self.trials if self._all_settled else Trials(self._situation.task, self._space, self._settled)
        view = View(self.scout, self.trade, wide=self.ranging or self.trade is not None)
        return Surrogate(self._space, self.trials, settled, view)

    @property
    def noisy(self) -> bool:
        """Neighbours differ mostly by chance. In a deterministic task, what looks so is fine structure."""
        return not self._situation.task.evaluator.deterministic and self.surrogate.noise > LOUD_NOISE

    @cached_property
    def fitted(self) -> Forecast:
        """For each trial. Unlike its scores, this is on one scale for all stages and discounts luck."""
        return self.surrogate.forecast(self.trials.points)

    @cached_property
    def ranking(self) -> NDArray[np.intp]:
        """The trials that gave a score and are not expected to fail in full, best first."""
        stages = [self.trials.full] if self.scout is None else [self.trials.full, self.scout]
        order = np.argsort(-self.fitted.mean, kind="stable")
        return order[(self.trials.repeats[:, stages].any(axis=1) & (self.trials.eligible | self.fitted.viable))[order]]

    @property
    def best_score(self) -> float | None:
        """The highest mean of a mature variant. The baseline counts even where it lies outside the space."""
        baseline = [o.scores[0] for o in self._situation.history[:1] if o.scores]
        mature = self.trials.scores[self.trials.eligible, self.trials.full, 0]
        outside = self._situation.baseline not in self.trials.variants
        return max([*mature.tolist(), *(baseline if outside else [])], default=None)

    def to_beat(self, stage: str) -> float:
        """A full evaluation must beat the best mature result. A scout must also beat the scouts that still wait."""
        rows = self.ranking
        if stage == self._situation.task.full_stage and self.trials.eligible[rows].any():
            rows = rows[self.trials.eligible[rows]]
        return float(self.fitted.mean[rows[0]]) if len(rows) else 0.0

    def apart_from_best(self, points: Array, means: Array) -> Mask:
        """Whether a valley lies between each point and the best, so that it stands on another hill."""
        best = self.trials.points[self.ranking[0]]
        between = np.concatenate([points + share * (best - points) for share in (0.3, 0.6)])
        lowest = self.surrogate.means(self._space.snap(between)).reshape(2, -1).min(axis=0)
        switched = (points != best)[:, self._space.unordered].any(axis=1)
        return np.asarray((lowest < means - VALLEY_DEPTH) | switched)

    @cached_property
    def rival(self) -> int | None:
        """The best trial on another hill."""
        rows = self.ranking
        if len(rows) < 2:
            return None
        rows = rows[self.apart_from_best(self.trials.points[rows], self.fitted.mean[rows])]
        return int(rows[0]) if len(rows) else None
