"""A Gaussian process over two stages at once, in numpy alone.

scikit-learn's has one output and fits far more slowly, and importing scipy costs more than a generation's search.
Both stages share one function; each adds a smoother one of its own, a constant and noise.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from praxist_pipeline.peers.search.space import Array, Mask

FIT_STEPS = 12
OWN_SMOOTHNESS = 2.0
OFFSET_VARIANCE = 1.0
# Log-normal priors on the variances: shared, full stage's own, scout's own, full noise, scout noise.
VARIANCE_PRIOR = np.log([1.0, 0.2, 0.05, 0.003, 0.01])
VARIANCE_SPREAD = np.array([1.0, 1.5, 1.5, 2.5, 2.5])
LENGTH_PRIOR = 0.25
LENGTH_SPREAD = 0.8
LEAST_VARIANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Sample:
    features: Array
    columns: NDArray[np.intp]
    """The parameter that each feature belongs to."""
    full: Mask
    values: Array
    repeats: Array

    @cached_property
    def _content(self) -> tuple[bytes, ...]:
        return tuple(part.tobytes() for part in (self.features, self.columns, self.full, self.values, self.repeats))

    def __hash__(self) -> int:
        return hash(self._content)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sample) and self._content == other._content


def _distances(left: Array, right: Array) -> Array:
    squared = left @ (-10 * right.T)
    squared += 5 * (left**2).sum(axis=1)[:, None]
    squared += 5 * (right**2).sum(axis=1)
    return np.asarray(np.sqrt(np.abs(squared, out=squared), out=squared))


def _matern(distances: Array) -> Array:
    return (1 + distances * (1 + distances / 3)) * np.exp(-distances)


def _matern_slope(distances: Array) -> Array:
    return 5 / 3 * (1 + distances) * np.exp(-distances)


class GaussianProcess:
    def __init__(self, sample: Sample, settings: Array) -> None:
        """`settings` are logarithms: the five variances, then a length scale per parameter."""
        self.sample = sample
        self._shared, self._own_full, self._own_scout, self.noise_full, self._noise_scout = np.exp(settings[:5])
        self._lengths = np.exp(settings[5:])[sample.columns]
        self._scaled = sample.features / self._lengths
        self._apart = _distances(self._scaled, self._scaled)
        same_stage = sample.full[:, None] == sample.full
        self._own = same_stage * np.where(sample.full, self._own_full, self._own_scout)
        self._noise = np.where(sample.full, self.noise_full, self._noise_scout) / sample.repeats
        self._shared_part = self._shared * _matern(self._apart)
        self._own_part = self._own * _matern(self._apart / OWN_SMOOTHNESS)
        covariance = self._shared_part + self._own_part + OFFSET_VARIANCE * (1 + same_stage)
        self._precision = np.linalg.inv(covariance + np.diag(self._noise + LEAST_VARIANCE))
        self._weights = self._precision @ sample.values

    def _cross(self, features: Array, *, full: bool = True) -> Array:
        same_stage, own = self.sample.full == full, self._own_full if full else self._own_scout
        apart = _distances(features / self._lengths, self._scaled)
        cross = self._shared * _matern(apart) + OFFSET_VARIANCE
        cross[:, same_stage] += own * _matern(apart[:, same_stage] / OWN_SMOOTHNESS) + OFFSET_VARIANCE
        return np.asarray(cross)

    def means(self, features: Array, values: Array | None = None) -> Array:
        """At the full stage. `values` puts other measurements of the same points in place of the sample's."""
        return self._cross(features) @ (self._weights if values is None else self._precision @ values)

    def predict(self, features: Array) -> tuple[Array, Array]:
        """The mean and standard deviation at the full stage, without its noise."""
        cross = self._cross(features)
        explained = ((cross @ self._precision) * cross).sum(axis=1)
        variance = self._shared + self._own_full + 2 * OFFSET_VARIANCE - explained
        return cross @ self._weights, np.sqrt(np.maximum(variance, LEAST_VARIANCE))

    def scout_worth(self, features: Array) -> float:
        """The doubt about one point's full result that a scout would remove, as a share of what that result would."""
        cross = np.vstack([self._cross(features), self._cross(features, full=False)])
        own = np.array([self._own_full, self._own_scout]) + OFFSET_VARIANCE
        covariance = self._shared + OFFSET_VARIANCE + np.diag(own) - cross @ self._precision @ cross.T
        noise = np.array([self.noise_full, self._noise_scout]) + LEAST_VARIANCE
        by_full, by_scout = covariance[0] ** 2 / (covariance.diagonal() + noise)
        return float(by_scout / max(by_full, LEAST_VARIANCE**2))

    def distances(self, features: Array, origin: Array) -> Array:
        """In length scales, so a parameter that does not matter counts for little."""
        return _distances(features / self._lengths, origin / self._lengths)[:, 0]

    def likelihood_gradient(self) -> Array:
        full = self.sample.full
        pull = (np.outer(self._weights, self._weights) - self._precision) / 2
        own, noise = (pull * self._own_part).sum(axis=1), pull.diagonal() * self._noise
        variances = [(pull * self._shared_part).sum(), own @ full, own @ ~full, noise @ full, noise @ ~full]
        slopes = pull * (
            self._shared * _matern_slope(self._apart)
            + self._own * _matern_slope(self._apart / OWN_SMOOTHNESS) / OWN_SMOOTHNESS**2
        )
        lengths = 2 * (slopes.sum(axis=1) @ self._scaled**2 - (self._scaled * (slopes @ self._scaled)).sum(axis=0))
        return np.concatenate([variances, np.bincount(self.sample.columns, lengths)])


@lru_cache(maxsize=64)
def fit_settings(sample: Sample) -> Array:
    """The most probable settings, by a fixed number of sign steps (Rprop). Peers with one history share the answer."""
    width = int(sample.columns[-1]) + 1
    prior = np.concatenate([VARIANCE_PRIOR, np.full(width, np.log(LENGTH_PRIOR * width**0.5))])
    spread = np.concatenate([VARIANCE_SPREAD, np.full(width, LENGTH_SPREAD)])
    settings, steps, last = prior, 0.3 * spread, np.zeros_like(prior)
    for _ in range(FIT_STEPS if len(sample.values) > 3 else 0):
        direction = np.sign(GaussianProcess(sample, settings).likelihood_gradient() - (settings - prior) / spread**2)
        steps = steps * np.where(direction * last < 0, 0.5, 1.1)
        settings, last = np.clip(settings + direction * steps, prior - 4 * spread, prior + 4 * spread), direction
    return settings
