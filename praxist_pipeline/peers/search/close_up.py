"""A second model, of only the full results around the best.

The model of everything takes its scale from cliffs and plains, and its shape from the scouts. Beside those, the
differences among the contenders look like noise. Fitted to the contenders alone, they are the whole signal.
"""

import numpy as np

from praxist_pipeline.peers.search.knowledge import Knowledge
from praxist_pipeline.peers.search.space import Array, Space
from praxist_pipeline.peers.search.surrogate import Surrogate, View, expected_gain

# The model needs this many more results than there are parameters.
SPARE_RESULTS = 4
NEIGHBOURS_PER_PARAMETER = 6
MOST_NEIGHBOURS = 64
STEPS = 256
STEP_REACH = (0.01, 0.3)
CLOSE_BOLDNESS = 0.6
# In standard deviations of the model of everything.
HOPE = 2.0


def close_up(space: Space, knowledge: Knowledge, rng: np.random.Generator) -> Array:
    """Points near the best, the most promising first. There are none while results are few or noisy."""
    trials = knowledge.trials
    rows = np.flatnonzero(trials.eligible)
    if len(rows) < space.width + SPARE_RESULTS or knowledge.noisy:
        return trials.points[:0]
    best = rows[trials.scores[rows, trials.full, 0].argmax()]
    rows = rows[np.argsort(knowledge.surrogate.distances(trials.points[rows], trials.points[best]), kind="stable")]
    near = trials.only(rows[: min(NEIGHBOURS_PER_PARAMETER * (space.width + 1), MOST_NEIGHBOURS)])
    model = Surrogate(space, near, near, View(scout=None, trade=None, wide=False))
    fitted = model.means(near.points)

    points = space.near(rng, near.points[np.argsort(-fitted, kind="stable")[:2]], STEPS, STEP_REACH)
    # Only the model of everything knows where scouts did badly and where results failed.
    overall = knowledge.surrogate.forecast(points)
    to_beat = float(knowledge.fitted.mean[rows].max())
    prospects = expected_gain(overall, to_beat, 1.0)
    hopeful = overall.viable & (overall.mean + HOPE * overall.deviation >= to_beat)
    points = points[hopeful & (prospects >= np.median(prospects))]
    gains = expected_gain(model.forecast(points), float(fitted.max()), CLOSE_BOLDNESS)
    return points[np.argsort(-gains, kind="stable")]
