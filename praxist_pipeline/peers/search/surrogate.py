"""What the results so far predict for the full stage."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from praxist_pipeline.peers.search.gaussian_process import GaussianProcess, Sample, fit_settings
from praxist_pipeline.peers.search.space import Array, Mask, Space
from praxist_pipeline.peers.search.trials import Trials

# Quantiles of the scores: a warp is linear from its edge to its centre.
WARP_CENTRE = 0.9
WARP_EDGE = 0.4
WIDE_EDGE = 0.05
WARP_LIMITS = (-8.0, 4.0)
OTHER_UNITS = 5.0
TIEBREAK_WEIGHT = 0.02
# A failure's value, so that a mix of failures and successes has about the spread that the priors expect.
FAILURE = 2.0
VIABLE = 0.6


@dataclass(frozen=True)
class Warp:
    """Linear among the good scores and logarithmic beyond, so that a wild one cannot flatten the rest."""

    centre: float
    scale: float

    @classmethod
    def of(cls, scores: Array, wide: bool) -> "Warp":
        ranked = np.sort(scores) if len(scores) else np.zeros(1)
        centre, edge = (
            ranked[int(share * (len(ranked) - 1))] for share in (WARP_CENTRE, WIDE_EDGE if wide else WARP_EDGE)
        )
        gaps = abs(ranked - centre)
        return cls(float(centre), float(centre - edge or (gaps[gaps > 0].min() if gaps.any() else 1.0)))

    def apply(self, scores: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.clip(np.arcsinh((scores - self.centre) / self.scale), *WARP_LIMITS)

    def undo(self, value: float) -> float:
        return self.centre + self.scale * math.sinh(min(max(value, WARP_LIMITS[0]), WARP_LIMITS[1]))


@dataclass(frozen=True)
class Forecast:
    mean: Array
    deviation: Array
    success: Array
    """The chance of a usable result."""

    @property
    def viable(self) -> Mask:
        return self.success >= VIABLE


@dataclass(frozen=True)
class Trade:
    """Another Pareto axis to improve, at some cost to the primary one."""

    axis: int
    share: float


@dataclass(frozen=True)
class View:
    """What a peer wants modelled."""

    scout: int | None
    """The cheap stage to learn from, beside the full one."""
    trade: Trade | None
    wide: bool
    """Tell poor scores apart too, at the price of some sharpness near the best."""


class Surrogate:
    def __init__(self, space: Space, trials: Trials, settled: Trials, view: View) -> None:
        """Settings are fitted to `settled`, which changes rarely; predictions use all of `trials`."""
        self._space = space
        sample, self._warp, self._primary = _scores(space, trials, view)
        settled_sample = sample if settled is trials else _scores(space, settled, view)[0]
        self._scores = GaussianProcess(sample, fit_settings(settled_sample))
        self._failures = None
        if trials.failed.any():
            self._failures = GaussianProcess(_failures(space, trials), fit_settings(_failures(space, settled)))

    @property
    def noise(self) -> float:
        """The share of the scores' variance that one full result owes to chance."""
        return float(self._scores.noise_full)

    def forecast(self, points: Array) -> Forecast:
        features = self._space.features(points)
        success = np.ones(len(points))
        if self._failures is not None:
            success = np.clip(1 - self._failures.means(features) / FAILURE, 0.001, 1)
        return Forecast(*self._scores.predict(features), success)

    def means(self, points: Array) -> Array:
        return self._scores.means(self._space.features(points))

    def scout_worth(self, point: Array) -> float:
        return self._scores.scout_worth(self._space.features(point))

    def distances(self, points: Array, origin: Array) -> Array:
        return self._scores.distances(self._space.features(points), self._space.features(origin[None]))

    def primary(self, point: Array, best: float) -> tuple[float, float]:
        """The expected primary score at one point, and the chance that it beats `best`."""
        level, features = self._primary.mean(), self._space.features(point)
        mean = float(self._scores.means(features, self._primary - level)[0] + level)
        deviation = float(self._scores.predict(features)[1][0] * self._primary.std()) or 1.0
        return self._warp.undo(mean), 1 - NormalDist(mean, deviation).cdf(float(self._warp.apply(np.array(best))))


def expected_gain(forecast: Forecast, target: float, boldness: float) -> Array:
    """The logarithm of the expected improvement on the target."""
    deviation = boldness * forecast.deviation
    # A softplus follows the normal formula closely, needs no error function, and never underflows to a tie.
    margin = 1.7 * (forecast.mean - target) / deviation
    gain = np.where(margin < -30, margin, np.log(np.logaddexp(0, np.maximum(margin, -30))))
    gain = gain + np.log(deviation / 1.7) + 4 * np.log(forecast.success)
    # Scores say nothing against a region that fails, so no promise there may outweigh the failures.
    return np.asarray(np.where(forecast.viable, gain, forecast.success + gain.min(initial=0) - 1))


def _scores(space: Space, trials: Trials, view: View) -> tuple[Sample, Warp, Array]:
    """What the process learns from, then the primary axis's warp and warped scores."""
    scout = view.scout
    stages = [trials.full] if scout is None else [trials.full, scout]
    rows, columns = np.nonzero(trials.repeats[:, stages])
    scores = trials.scores[:, stages]
    if scout is not None:
        paired = (trials.repeats[:, stages] > 0).all(axis=1)
        for axis in range(scores.shape[2]):
            scores[:, 1, axis] = _in_full_units(scores[:, 1, axis], scores[paired, 1, axis], scores[paired, 0, axis])
    axes = scores[rows, columns].T
    warps = [Warp.of(axis, view.wide) for axis in axes]
    warped = np.array([warp.apply(axis) for warp, axis in zip(warps, axes, strict=True)])
    values = warped[0] + TIEBREAK_WEIGHT * warped[1:].sum(axis=0)
    if len(values):
        if view.trade:
            values = _traded(warped[0], warped[view.trade.axis], view.trade.share)
        values = (values - values.mean()) / (values.std() if values.std() > 1e-9 else 1)
    features, repeats = space.features(trials.points[rows]), trials.repeats[:, stages][rows, columns]
    return Sample(features, space.feature_columns, columns == 0, values, repeats), warps[0], warped[0]


def _in_full_units(scores: Array, cheap: Array, full: Array) -> Array:
    """Line the scouts up with the full stage, by the variants measured at both."""
    if not len(full):
        return scores
    stretch = float(np.ptp(full)) / float(np.ptp(cheap)) if len(full) > 2 and np.ptp(cheap) and np.ptp(full) else 1.0
    # A few pairs give a rough ratio, so only a gross one counts, such as a total over fewer episodes.
    if 1 / OTHER_UNITS < stretch < OTHER_UNITS or not 1e-6 < stretch < 1e6:
        stretch = 1.0
    differences = np.sort(full - stretch * cheap)
    return np.asarray(stretch * scores + differences[len(differences) // 2])


def _traded(primary: Array, other: Array, share: float) -> Array:
    """Nearness to one point of the two axes' front (Chebyshev). A weighted sum would reach only the front's ends."""
    ends = [primary.argmax(), other.argmax()]
    shortfalls = np.array([(axis.max() - axis) / (np.ptp(axis[ends]) or 1) for axis in (primary, other)])
    weighted = np.array([[1 - share], [share]]) * shortfalls
    return np.asarray(-np.log(0.1 + weighted.max(axis=0) + 0.2 * weighted.sum(axis=0)))


def _failures(space: Space, trials: Trials) -> Sample:
    tried_in_full = trials.attempts[:, trials.full] > 0
    rows = np.ones(len(trials.points), dtype=bool)
    if (trials.failed[tried_in_full & trials.repeats.any(axis=1)] == 1).any():
        # Some variant passed as a scout and failed in full, so passing as a scout proves nothing.
        rows = tried_in_full | (trials.failed > 0)
    ones = np.ones(rows.sum())
    features = space.features(trials.points[rows])
    return Sample(features, space.feature_columns, ones > 0, FAILURE * trials.failed[rows], ones)
