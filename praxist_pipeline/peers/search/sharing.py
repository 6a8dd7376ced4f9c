"""How a cohort's peers divide the work without talking: each works out the same split and keeps its own part."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from praxist_pipeline.evidence.observations import Observation
from praxist_pipeline.peers.search.situation import Situation
from praxist_pipeline.peers.search.space import Array, Mask, Space

RESOLUTION = 1 << 36


class Claims:
    """Which points are still open to this peer."""

    def __init__(self, situation: Situation, space: Space, own: Sequence[Observation]) -> None:
        self._situation, self._continuous = situation, np.isinf(space.levels)
        self._salts = situation.random("owners").integers(1 << 64, size=(2, space.width), dtype=np.uint64) | 1
        observations = [*situation.history, *own]
        points = space.encode([observation.parameters for observation in observations])
        self._prints = self._fingerprints(points)
        self._stages = np.array([observation.stage for observation in observations], dtype=object)
        shared = np.concatenate([points[: len(situation.history)], space.encode(list(situation.parameters.values()))])
        self._landmarks = np.append(shared[:, self._continuous], [0, 1])

    def _fingerprints(self, points: Array) -> NDArray[np.uint64]:
        places = np.round((np.clip(np.nan_to_num(points, nan=-1), -1, 2) + 1) * RESOLUTION).astype(np.uint64)
        mixed = places * self._salts[0]
        mixed = ((mixed ^ (mixed >> 32)) * self._salts[1]).sum(axis=1, dtype=np.uint64)
        return np.asarray(mixed)

    def tried(self, points: Array, stage: str) -> Mask:
        return _among(self._fingerprints(points), self._prints[self._stages == stage])

    def owned(self, points: Array) -> Mask:
        """Every point has exactly one owner in a generation."""
        return np.asarray((self._fingerprints(points) >> 32) % self._situation.peers == self._situation.seat)

    def open(self, points: Array, stage: str, *, any_owner: bool = False) -> Array:
        """Those not tried at this stage or in full, less those that belong to a peer who might draw them too."""
        # No other peer draws the same random real number, so a point that has one needs no owner.
        unique = ~_among(points[:, self._continuous], self._landmarks).all(axis=1)
        prints = self._prints[(self._stages == stage) | (self._stages == self._situation.task.full_stage)]
        tried = _among(self._fingerprints(points), prints)
        return points[~tried & (unique | self.owned(points) | any_owner)]


def _among(values: NDArray[Any], known: NDArray[Any]) -> Mask:
    """As `np.isin`, which takes several times longer at these sizes."""
    known = np.sort(known)
    return np.asarray(known.searchsorted(values, "right") > known.searchsorted(values))


def space_filling(situation: Situation, space: Space, count: int) -> Array:
    """This peer's slice of a Latin hypercube. Each slice covers every range, and no two share a finer stratum."""
    shared, own = situation.random("design"), situation.random("design", situation.seat)
    places = shared.permuted(np.tile(np.arange(situation.peers), (count, space.width, 1)), axis=2)[..., situation.seat]
    strata = np.arange(count)[:, None] + (places + own.random(places.shape)) / situation.peers
    return space.snap(own.permuted(strata, axis=0) / count)
