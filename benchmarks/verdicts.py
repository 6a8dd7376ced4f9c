"""How often whole researches end `improved`, on tasks where the truth is known."""

import argparse
import itertools
import random
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.simulation import simulation
from benchmarks.tables import print_table
from benchmarks.unflushed import stop_flushing
from praxist_pipeline.reports.status import Best, research_status


@dataclass(frozen=True)
class Scenario:
    name: str
    direction: str = "maximize"
    noise: Callable[[random.Random], float] = lambda chance: chance.gauss(0, 1)
    drift: float = 0
    """Added for each evaluation that came before."""
    gain: float = 0
    """Of every variant over the baseline."""
    extensions: int = 0


SCENARIOS = (
    Scenario("No gain, maximize"),
    Scenario("No gain, minimize", direction="minimize"),
    Scenario("No gain, skewed noise (exponential)", noise=lambda chance: chance.expovariate(1) - 1),
    Scenario("No gain, drift of 0.2 σ per evaluation", drift=0.2),
    Scenario("No gain, extended ten times", extensions=10),
    Scenario("A true gain of 2 σ", gain=2),
)


def bests(scenario: Scenario, seed: int) -> list[Best]:
    """The best as `prax status` gives it after the first run and after each extension."""
    clock = itertools.count()

    def evaluate(parameters: dict, stage: str, evaluation_seed: int) -> dict:
        noise = scenario.noise(random.Random(f"{scenario.name} {evaluation_seed} {parameters}"))
        return {"metrics": {"score": scenario.gain * (parameters["x"] != 0) + scenario.drift * next(clock) + noise}}

    settings = {
        "metrics": {"score": scenario.direction},
        "parameters": {"x": {"low": -1, "high": 1, "default": 0}},
        "confirmation": {"repeats": 10},
        "cohort": {"peers": 2, "experiments_per_peer": 5},
    }
    with tempfile.TemporaryDirectory() as folder, simulation(Path(folder), settings, evaluate, seed=seed) as advance:
        found = [research_status(advance(generations)).best for generations in range(1, scenario.extensions + 2)]
    return [best for best in found if best]


def row(scenario: Scenario, tasks: int) -> tuple[object, ...]:
    runs = [bests(scenario, seed) for seed in range(tasks)]
    ever_improved = sum(any(best.verdict == "improved" for best in run) for run in runs)
    intervals = [run[-1].confirmed for run in runs if run[-1].confirmed]
    covered = sum(interval.low <= scenario.gain <= interval.high for interval in intervals)
    coverage = "no fixed truth" if scenario.drift else f"{covered / len(intervals):.1%} of {len(intervals)}"
    return scenario.name, f"{ever_improved} of {tasks} ({ever_improved / tasks:.1%})", coverage


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=200)
    count = parser.parse_args().tasks
    stop_flushing()
    print_table(
        ["Scenario", "Ever `improved`", "95% interval covers the truth"], (row(one, count) for one in SCENARIOS)
    )
