"""The bounded sample of past observations that search peers inherit."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain

from praxist_pipeline.evidence.observations import Observation, by_variant
from praxist_pipeline.retention.pareto import Point, crowding_distances, pareto_front
from praxist_pipeline.task.blocks import Parameter
from praxist_pipeline.task.schema import Task

# Also the size of a peer's model, whose cost grows with the cube of this.
HISTORY_LIMIT = 128
REMEMBERED_WHOLE = 1000
REPEATS_KEPT = 12


def keep_informative(
    task: Task, inherited: Sequence[Observation], new: Sequence[Observation], limit: int | None = None
) -> list[Observation]:
    """A bounded choice, in the original order. A variant's stages stay together, so that they can be compared."""
    limit = limit or history_limit(task)
    observations = [observation for observation in chain(inherited, new) if observation.variant]
    if len(observations) <= limit:
        return observations
    groups = by_variant(observations)
    kept: set[int] = set()
    for variant in _by_priority(task, groups):
        group = groups[variant]
        if len(group) > REPEATS_KEPT:
            stages = dict.fromkeys(o.stage for o in group)
            group = [o for stage in stages for o in [o for o in group if o.stage == stage][:REPEATS_KEPT]]
        if len(kept) + len(group) > limit:
            break
        kept.update(map(id, group))
    return [observation for observation in observations if id(observation) in kept][:limit]


def history_limit(task: Task) -> int:
    """A small finite space gets room for every point, so that peers know when it is exhausted."""
    size = math.prod(map(_levels, task.parameters.values()))
    return HISTORY_LIMIT + (int(size) * len(task.evaluator.stages) if size <= REMEMBERED_WHOLE else 0)


def _levels(parameter: Parameter) -> float:
    if parameter.low is None or parameter.high is None:
        return float(len(parameter.choices or ()))
    return parameter.high - parameter.low + 1 if parameter.integer else math.inf


def _by_priority(task: Task, groups: dict[str, list[Observation]]) -> Iterator[str]:
    """The baseline, then a variant of each useful kind in turn."""
    oldest = list(groups)
    mature = _mean_scores([o for group in groups.values() for o in group if o.eligible])
    leaders = [
        _best_first(_mean_scores([o for group in groups.values() for o in group if o.stage == stage]))
        for stage in task.evaluator.stages
    ]
    failed = [variant for variant in reversed(oldest) if any(o.scores is None for o in groups[variant])]
    # Digests are in no order, so the first few are a fair and stable sample of everything tried.
    sample = sorted(oldest)
    front = _front(mature) if len(task.axes) > 1 else []
    return _in_turn([oldest, _best_first(mature), front, *leaders, oldest[::-1], sample, failed])


def _in_turn(kinds: list[list[str]]) -> Iterator[str]:
    taken: set[str] = set()
    queues = deque(map(iter, kinds))
    while queues:
        queue = queues.popleft()
        if variant := next((variant for variant in queue if variant not in taken), None):
            taken.add(variant)
            queues.append(queue)
            yield variant


def _mean_scores(observations: list[Observation]) -> dict[str, Point]:
    means = {}
    for variant, group in by_variant(o for o in observations if o.scores).items():
        rows = [o.scores or () for o in group]
        means[variant] = rows[0] if len(rows) == 1 else tuple(sum(axis) / len(axis) for axis in zip(*rows, strict=True))
    return means


def _best_first(means: dict[str, Point]) -> list[str]:
    return sorted(means, key=means.__getitem__, reverse=True)


def _front(means: dict[str, Point]) -> list[str]:
    """Its ends first, then its loneliest points."""
    variants = list(means)
    front = [variants[index] for index in pareto_front(list(means.values()))]
    room = dict(zip(front, crowding_distances([means[variant] for variant in front]), strict=True))
    return sorted(front, key=room.__getitem__, reverse=True)
