"""What a generation costs beyond its evaluator, and whether that grows with history or with its own size."""

import argparse
import itertools
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.runs import Timing, timed_run, write_task
from benchmarks.simulation import InProcessExecutor, run_stages
from benchmarks.tables import print_table
from praxist_pipeline.assets.stage import run_stage
from praxist_pipeline.assets.stages import STAGES
from praxist_pipeline.resources.generation import Generation
from praxist_pipeline.resources.scope import RunScope
from praxist_pipeline.store.database import Store
from praxist_pipeline.task.source import load_source

TURNS, TIMED_GENERATIONS = 3, 4


def evaluate(parameters: dict, stage: str, seed: int) -> dict:
    x, y = parameters["x"], parameters["y"]
    return {"metrics": {"score": -((x - 0.3) ** 2) - (y - 0.6) ** 2, "cost": round(x, 2)}}


def filling(folder: Path, per_generation: int) -> tuple[RunScope, str]:
    """A research whose generations are quick to fill: random proposals, evaluated in this process."""
    cohort = {"peers": 100, "experiments_per_peer": per_generation // 100, "parallel_evaluations": 100}
    task = write_task(folder, cohort=cohort, runtime={"method": "random"}, replication={"share": 0})
    scope = RunScope(Store(folder / "home"), "a benchmark", executors=lambda task: InProcessExecutor(evaluate))
    return scope, scope.bring(load_source(task, scope.store.home)).name


def boundary_seconds(scope: RunScope, name: str) -> float:
    """Of the next generation, from the fixed cutoff to the published marker."""
    generation = Generation(scope, name, scope.take_lease(name, 0).research.committed())
    order = list(STAGES)
    for stage in order[: order.index("peer_results") + 1]:
        run_stage(STAGES[stage], generation, STAGES)
    generation, started = Generation(scope, name, generation.number), time.perf_counter()
    for stage in order[order.index("peer_results") + 1 : order.index("boundary") + 1]:
        run_stage(STAGES[stage], generation, STAGES)
    return time.perf_counter() - started


def default_generations(folders: dict[int, Path], committed: int) -> dict[int, tuple[float, float, float]]:
    """Median wall and CPU seconds of a default generation under `prax run`, and the peak memory.

    The researches take turns, so that a change in the machine's speed meets them alike.
    """
    timings: dict[int, list[Timing]] = {size: [] for size in folders}
    for turn, (size, folder) in itertools.product(range(1, TURNS + 1), folders.items()):
        timings[size].append(timed_run(write_task(folder), committed + turn * (1 + TIMED_GENERATIONS)))

    def summary(runs: list[Timing]) -> tuple[float, float, float]:
        steps = [(b[0] - a[0], b[1] - a[1]) for run in runs for a, b in itertools.pairwise(run.commits)]
        wall, cpu = map(statistics.median, zip(*steps, strict=True))
        return wall, cpu, max(run.peak_megabytes for run in runs)

    return {size: summary(runs) for size, runs in timings.items()}


def rows(root: Path, findings: int) -> Iterator[tuple[str, str]]:
    boundaries = {}
    for size in (findings // 10, findings):
        scope, name = filling(root / str(size), size)
        boundaries[size] = boundary_seconds(scope, name)
        if size == findings:
            run_stages(scope, name, 2, confirm=False)
        scope.close()
        yield f"One boundary with {size:,} findings", f"{boundaries[size]:.2f} s"
    yield "The larger against the smaller", f"{boundaries[findings] / boundaries[findings // 10]:.1f} times"
    scope, name = filling(root / "small", 100)
    run_stages(scope, name, 2, confirm=False)
    scope.close()
    generations = default_generations({200: root / "small", 2 * findings: root / str(findings)}, 2)
    for earlier, (wall, cpu, memory) in generations.items():
        yield f"A generation of 32 after {earlier:,} results", f"{wall:.2f} s, {cpu:.2f} s of CPU, {memory:.0f} MB"
    (wall, _, memory), (small_wall, _, small_memory) = generations[2 * findings], generations[200]
    yield (
        "The longer history against the shorter",
        f"{wall / small_wall:.2f} times the time, {memory / small_memory:.2f} times the memory",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--findings", type=int, default=10_000)
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["What", "Measured"], rows(Path(scratch), parser.parse_args().findings))
