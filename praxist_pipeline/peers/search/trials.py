"""Observations gathered into one row per variant."""

import copy
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from praxist_pipeline.evidence.observations import Observation, by_variant
from praxist_pipeline.peers.search.space import Array, Space
from praxist_pipeline.task.schema import Task


class Trials:
    """Only variants inside the space: a baseline beyond the bounds says little about what lies within."""

    def __init__(self, task: Task, space: Space, observations: Sequence[Observation]) -> None:
        groups = list(by_variant(observations).values())
        points = space.encode([group[0].parameters for group in groups])
        inside = space.holds(points)
        groups = [group for group, kept in zip(groups, inside, strict=True) if kept]
        self.points = points[inside]
        self.variants = [group[0].variant for group in groups]
        self.parameters = [group[0].parameters for group in groups]

        stages = task.evaluator.stages
        self.full = stages.index(task.full_stage)
        flat = [(row, o) for row, group in enumerate(groups) for o in group if o.stage in stages]
        cells = np.array([row * len(stages) + stages.index(o.stage) for row, o in flat], dtype=np.intp)
        nothing = (0.0,) * len(task.axes)
        scores = np.array([o.scores or nothing for _, o in flat]).reshape(-1, len(nothing))

        def total(amounts: ArrayLike) -> Array:
            counted = np.bincount(cells, np.asarray(amounts, dtype=float), len(groups) * len(stages))
            return counted.astype(float).reshape(len(groups), len(stages))

        self.attempts = total(np.ones(len(flat)))
        """By variant and stage, like `repeats` (those that gave a score)."""
        self.repeats = total([o.scores is not None for _, o in flat])
        self.scores = np.stack([total(axis) / np.maximum(self.repeats, 1) for axis in scores.T], axis=2)
        """Means by variant, stage and axis."""
        self.eligible = total([o.eligible for _, o in flat])[:, self.full] > 0
        self.failed = 1 - self.repeats.sum(axis=1) / np.maximum(self.attempts.sum(axis=1), 1)
        """The share of attempts that gave no score."""
        # A good scout is no comfort where the full stage fails, or gives a result that cannot count.
        usable = self.eligible if self.eligible.any() else self.repeats[:, self.full] > 0
        self.failed[(self.attempts[:, self.full] > 0) & ~usable] = 1

    def only(self, rows: NDArray[np.intp]) -> "Trials":
        chosen = copy.copy(self)
        chosen.variants, chosen.parameters = [self.variants[r] for r in rows], [self.parameters[r] for r in rows]
        chosen.points, chosen.scores, chosen.eligible = self.points[rows], self.scores[rows], self.eligible[rows]
        chosen.attempts, chosen.repeats, chosen.failed = self.attempts[rows], self.repeats[rows], self.failed[rows]
        return chosen
