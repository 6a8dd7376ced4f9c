"""The loop against independent random proposals, and each switch on against off, at equal evaluator effort."""

import argparse
import statistics
from collections.abc import Iterator

from scipy.stats import binomtest

from benchmarks.search_efficiency import Meter, run_search
from benchmarks.search_tasks import HELD_OUT, TUNING, Problem
from benchmarks.tables import print_table
from benchmarks.unflushed import stop_flushing

EFFORT = 25
NAMES = ("Branin", "Hartmann 3", "Hartmann 6", "diabetes SVR", "breast cancer SGD")
PROBLEMS = [problem for problem in (*TUNING, *HELD_OUT) if problem.name in NAMES]
ARMS = {
    "Defaults": {},
    "Random proposals": {"runtime": {"method": "random"}},
    "`gems`, every generation": {"gems": {"every": 1}},
    "`innovation_gate`": {"innovation_gate": True},
    "`quality_diversity`": {"quality_diversity": True},
    "`peer_mix`": {"peer_mix": True},
}


def best_loss(problem: Problem, changes: dict, seed: int) -> float:
    """The lowest full-stage loss found within the effort."""
    return run_search(Meter(problem, budget=EFFORT), seed, **changes).best


def rows(seeds: int) -> Iterator[list[str]]:
    defaults: list[float] = []
    for name, changes in ARMS.items():
        losses = [[best_loss(problem, changes, seed) for seed in range(seeds)] for problem in PROBLEMS]
        flat = [loss for by_seed in losses for loss in by_seed]
        defaults = defaults or flat
        wins, defeats = (
            sum(sign * (own - other) < 0 for own, other in zip(flat, defaults, strict=True)) for sign in (1, -1)
        )
        chance = f"{binomtest(wins, wins + defeats).pvalue:.2g}" if wins + defeats else ""
        yield [name, *(f"{statistics.median(by_seed):.5g}" for by_seed in losses), f"{wins} / {defeats}", chance]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    stop_flushing()
    header = ["Median loss", *(problem.name for problem in PROBLEMS), "Better / worse than defaults", "Sign test p"]
    print_table(header, rows(parser.parse_args().seeds))
