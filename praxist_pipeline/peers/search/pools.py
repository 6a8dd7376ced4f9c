"""The points that a peer chooses among. Its intent decides the first few; then it follows the evidence."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from praxist_pipeline.evidence.results import Intent
from praxist_pipeline.peers.search.close_up import close_up
from praxist_pipeline.peers.search.hypotheses import families
from praxist_pipeline.peers.search.knowledge import Knowledge
from praxist_pipeline.peers.search.sharing import space_filling
from praxist_pipeline.peers.search.situation import Situation
from praxist_pipeline.peers.search.space import Array, Space

CANDIDATES = 96
FAR_CANDIDATES = 32
REACH = (0.004, 0.3)
RANDOM_START = 2
OPENING_SHARE = 0.25
LONGEST_OPENING = 16
# Of every eight experiments, a ranging peer spends this many away from the best.
RIVAL_TURNS = 6


@dataclass(frozen=True)
class Pool:
    points: Array
    reason: str
    any_owner: bool = False
    """The peer may take a point that is another's, because it was asked to or has no choice."""
    refine: bool = False
    """The peer may go on to the neighbours of the best of these."""
    to_beat: float | None = None
    """Set where the aim is less than a new best."""
    close: bool = False
    """They are in order of promise already, and only the full stage can tell them apart."""


@dataclass(frozen=True)
class Pools:
    situation: Situation
    space: Space
    knowledge: Knowledge
    rng: np.random.Generator
    step: int
    allowance: int

    def __iter__(self) -> Iterator[Pool]:
        """In order of preference: a later pool counts only where the earlier ones hold nothing new."""
        space, assignment = self.space, self.situation.assignment
        start = max(1, min(self.allowance // 2, 2 * space.width + 2))
        if assignment.gated and self.step < start:
            yield Pool(space_filling(self.situation, space, start)[[self.step]], "It is part of a space-filling start.")
        if self.step < min(math.ceil(OPENING_SHARE * self.allowance), LONGEST_OPENING):
            yield from self._in_cell()
            yield from self._for_intent()
        if len(self.knowledge.ranking) <= RANDOM_START:
            yield self._unknown_ground()
        if self.knowledge.ranging and not self.knowledge.trade and self.step % 8 < RIVAL_TURNS:
            yield from self._on_another_hill()
        if self.knowledge.refining and self.step % 2 == 0:
            reason = "The full results around the best point to it."
            yield Pool(close_up(space, self.knowledge, self.rng), reason, close=True)
        yield self._around_leaders()
        yield Pool(space.everywhere(self.rng), "It is among the few untried points.", any_owner=not space.small)

    def _point(self, variant: str | None) -> Array:
        values = self.situation.parameters[variant or self.situation.assignment.parent]
        return np.asarray(self.space.snap(self.space.encode([values]))[0])

    def _in_cell(self) -> Iterator[Pool]:
        assignment, parent = self.situation.assignment, self._point(None)
        surface = np.array([name in assignment.surface for name in self.space.names])
        if not (assignment.family or surface.any()):
            return
        points = self.space.near(self.rng, parent[None], 2 * CANDIDATES, (0.02, 0.5))
        if surface.any():
            points = np.where(surface, points, parent)
        reason = "The agenda asks for this kind of change."
        yield Pool(points[np.array(families(self.space, points, parent)) == assignment.family], reason)
        if surface.any():
            yield Pool(points, reason)

    def _for_intent(self) -> Iterator[Pool]:
        space, assignment, parent = self.space, self.situation.assignment, self._point(None)
        subject = (assignment.subject or assignment.parent)[:8]
        match assignment.intent:
            case Intent.ABLATE:
                baseline = self._point(self.situation.baseline)
                points = np.where(np.eye(space.width, dtype=bool), baseline, parent)[parent != baseline]
                yield Pool(points, "Undoing one change shows whether the parent's gain needs it.", any_owner=True)
            case Intent.COMBINE if assignment.partner:
                points = self._between(parent, self._point(assignment.partner))
                yield Pool(points, f"It takes after {assignment.partner[:8]} too, and their gains may add.")
            case Intent.REPAIR if assignment.subject:
                points = self._between(self._point(assignment.subject), parent)
                yield Pool(points, f"It goes part of the way to {subject}, and may stop short of its fault.")
            case Intent.VALIDATE | Intent.CHALLENGE:
                points = space.near(self.rng, self._point(assignment.subject)[None], CANDIDATES, (0.02, 0.1))
                yield Pool(points, f"If the result of {subject} is no accident, this neighbour scores alike.")
            case Intent.RESTART:
                yield self._unknown_ground()

    def _between(self, start: Array, end: Array) -> Array:
        """Half take some parameters from each end, and half lie on the line that joins them."""
        shares = self.rng.random((CANDIDATES, 1))
        mixed = np.where(self.rng.random((CANDIDATES, self.space.width)) < shares, end, start)
        blended = np.where(self.space.unordered, mixed, start + shares * (end - start))
        return self.space.snap(np.concatenate([mixed[::2], blended[1::2]]))

    def _unknown_ground(self) -> Pool:
        # The farthest of only a few: the farthest of many is always a corner.
        points = self.space.uniform(self.rng, 4)
        tried = self.space.features(np.vstack([self._point(None), self.knowledge.trials.points]))
        gaps = ((self.space.features(points)[:, None] - tried) ** 2).sum(axis=2).min(axis=1)
        return Pool(points[[gaps.argmax()]], "Little is known of this region, and it may be a better one.")

    def _on_another_hill(self) -> Iterator[Pool]:
        knowledge, rival = self.knowledge, self.knowledge.rival
        if rival is None:
            return
        points = self._around(knowledge.trials.points[[rival]])
        points = points[knowledge.apart_from_best(points, knowledge.surrogate.means(points))]
        reason = (
            f"It lies near {knowledge.trials.variants[rival][:8]}, on another hill than the best, which may be higher."
        )
        yield Pool(points, reason, to_beat=float(knowledge.fitted.mean[rival]))

    def _around_leaders(self) -> Pool:
        ranking, points = self.knowledge.ranking, self.knowledge.trials.points
        own = ranking[self.knowledge.mine[ranking]]
        centres = np.vstack([self._point(None), points[own[:2]], points[ranking[:2]]])
        return Pool(self._around(centres), "The results so far give it the best prospect.", refine=True)

    def _around(self, centres: Array) -> Array:
        near = self.space.near(self.rng, centres, CANDIDATES, REACH)
        return np.concatenate([near, self.space.uniform(self.rng, FAR_CANDIDATES)])
