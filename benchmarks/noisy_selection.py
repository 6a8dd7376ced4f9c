"""The true score of the chosen best on noisy tasks, against picking the highest single result."""

import argparse
import random
import statistics
import tempfile
from pathlib import Path

from benchmarks.simulation import simulation
from benchmarks.tables import print_table
from benchmarks.unflushed import stop_flushing
from praxist_pipeline.evidence.confirmation import estimate
from praxist_pipeline.reports.status import research_status
from praxist_pipeline.reports.tables import results

GENERATIONS = 4
WIDTH = 4
# Random proposals leave all of the difference to the repeats. The guided search already averages noise in its model.
CASES = (("random", 0.3, 40), ("random", 1.0, 40), ("guided", 0.1, 20), ("guided", 0.3, 20), ("guided", 1.0, 20))


def true_scores(method: str, sigma: float, seed: int, *, replicating: bool) -> tuple[float, float]:
    """Of the research's best, and of its highest single result. The optimum is 0."""
    chance = random.Random(seed)
    optimum = [chance.uniform(-0.8, 0.8) for _ in range(WIDTH)]

    def truth(parameters: dict) -> float:
        return -sum((parameters[f"x{axis}"] - at) ** 2 for axis, at in enumerate(optimum))

    def evaluate(parameters: dict, stage: str, evaluation_seed: int) -> dict:
        return {"metrics": {"score": truth(parameters) + random.Random(evaluation_seed).gauss(0, sigma)}}

    settings = {
        "metrics": {"score": "maximize"},
        "runtime": {"method": method},
        "parameters": {f"x{axis}": {"low": -1, "high": 1, "default": 1} for axis in range(WIDTH)},
        **({} if replicating else {"replication": {"share": 0}}),
    }
    with tempfile.TemporaryDirectory() as folder, simulation(Path(folder), settings, evaluate, seed=seed) as advance:
        research = advance(GENERATIONS, confirm=False)
        best, highest = research_status(research).best, max(results(research), key=lambda row: row["metrics"]["score"])
    assert best is not None
    return truth(best.parameters), truth(highest["parameters"])


def row(method: str, sigma: float, seeds: int) -> tuple[object, ...]:
    ours = [true_scores(method, sigma, seed, replicating=True)[0] for seed in range(seeds)]
    naive = [true_scores(method, sigma, seed, replicating=False)[1] for seed in range(seeds)]
    gain = estimate([one - other for one, other in zip(ours, naive, strict=True)])
    interval = f"{gain.mean:+.3f} ({gain.low:+.3f} to {gain.high:+.3f})"
    return method, sigma, seeds, f"{statistics.mean(ours):.3f}", f"{statistics.mean(naive):.3f}", interval


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=["random", "guided"])
    methods = parser.parse_args().methods
    stop_flushing()
    header = ["Proposals", "Noise σ", "Seeds", "Our best", "Highest single result", "Difference (95% interval)"]
    print_table(header, (row(*case) for case in CASES if case[0] in methods))
