"""Evaluator effort to reach the loss that Optuna's TPE reaches with 100 full evaluations. Needs `optuna`.

The search runs through the real stages and planner with the default cohort. Effort is what the evaluator was
asked for, in full evaluations, the baseline and any repeats included. Only a full evaluation reaches the target.
"""

import argparse
import math
import statistics
import tempfile
from contextlib import closing
from itertools import islice
from pathlib import Path

import optuna
from threadpoolctl import threadpool_limits

from benchmarks.search_tasks import HELD_OUT, TUNING
from benchmarks.simulation import simulation
from benchmarks.tables import print_table
from benchmarks.unflushed import stop_flushing

BUDGET = 100
GENERATIONS = 40
PATIENCE = 6
TWO_STAGES = ("scout", "complete")


class Meter:
    """Stands between an optimizer and the problem, so that every method is charged alike."""

    def __init__(self, problem, target=-math.inf, budget=BUDGET):
        self.problem, self.target, self.budget = problem, target, budget
        self.effort, self.scouts, self.records = 0.0, 0, [(0.0, math.inf)]

    def loss(self, values, cheap):
        loss = self.problem.loss(values, cheap)
        self.effort += self.problem.scout_cost if cheap else 1
        self.scouts += cheap
        if not cheap and loss < self.best and self.effort <= self.budget + 1e-6:
            self.records.append((self.effort, loss))
        return loss

    @property
    def best(self):
        return self.records[-1][1]

    @property
    def done(self):
        return self.best <= self.target or self.effort >= self.budget

    def effort_to(self, target):
        return next((effort for effort, loss in self.records if loss <= target), math.inf)


def search_generations(meter, seed, stages=TWO_STAGES, **changes):
    """Yields after each generation. `changes` are further settings of the task."""

    def evaluate(values, stage, _seed):
        cheap = stage == "scout"
        return {"metrics": {"loss": meter.loss(values, cheap)}, "effort_ratio": problem.scout_cost if cheap else 1}

    problem = meter.problem
    settings = {
        "evaluator": {"stages": stages, "deterministic": True},
        "metrics": {"loss": "minimize"},
        "parameters": problem.parameters,
        "generations": GENERATIONS,
        # With a slot for each peer they advance in step, as they do where evaluations take real time.
        "cohort": {"parallel_evaluations": 4},
        **changes,
    }
    with tempfile.TemporaryDirectory() as folder, simulation(Path(folder), settings, evaluate, seed=seed) as advance:
        for generations in range(1, GENERATIONS + 1):
            yield advance(generations, confirm=False)


def run_search(meter, seed, stages=TWO_STAGES, **changes):
    with closing(search_generations(meter, seed, stages, **changes)) as generations:
        for _ in generations:
            if meter.done:
                break
    return meter


def distrust(problem, seed):
    """The generations that scouted before one did not, and the effort that they spent on it. Infinite if none came."""
    meter, scouts = Meter(problem), 0
    with closing(search_generations(meter, seed)) as generations:
        for count, _ in enumerate(islice(generations, PATIENCE)):
            if meter.scouts == scouts:
                return count, scouts * problem.scout_cost
            scouts = meter.scouts
    return math.inf, math.inf


def run_optuna(meter, sampler, hyperband=False):
    problem, rungs = meter.problem, round(1 / meter.problem.scout_cost)
    pruner = optuna.pruners.HyperbandPruner(1, rungs, rungs) if hyperband else None
    # Hyperband deals trials to its brackets by the study's name, which is random unless given.
    study = optuna.create_study(study_name=problem.name, sampler=sampler, pruner=pruner)
    while not meter.done:
        trial = study.ask()
        values = {name: _suggest(trial, name, parameter) for name, parameter in problem.parameters.items()}
        if hyperband:
            trial.report(meter.loss(values, cheap=True), step=1)
            if trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                continue
        study.tell(trial, meter.loss(values, cheap=False))
    return meter


def _suggest(trial, name, parameter):
    if "choices" in parameter:
        return trial.suggest_categorical(name, parameter["choices"])
    draw = trial.suggest_int if parameter.get("integer") else trial.suggest_float
    return draw(name, parameter["low"], parameter["high"], log=parameter.get("log", False))


def row(problem, seeds):
    tpe = [run_optuna(Meter(problem), optuna.samplers.TPESampler(seed=seed)) for seed in seeds]
    target = statistics.median(meter.best for meter in tpe)
    methods = [
        run_search,
        lambda meter, seed: run_search(meter, seed, ["complete"]),
        lambda meter, seed: tpe[seeds.index(seed)],
        lambda meter, seed: run_optuna(meter, optuna.samplers.TPESampler(seed=seed), hyperband=True),
        lambda meter, seed: run_optuna(meter, optuna.samplers.RandomSampler(seed=seed)),
    ]
    cells = [_cell([method(Meter(problem, target), seed).effort_to(target) for seed in seeds]) for method in methods]
    return problem.name, f"{target:.5g}", *cells


def _cell(efforts):
    median, reached = statistics.median(efforts), sum(map(math.isfinite, efforts))
    return f"{f'{median:.1f}' if math.isfinite(median) else f'>{BUDGET}'} ({reached}/{len(efforts)})"


def distrust_row(problem, seeds):
    generations, efforts = zip(*(distrust(problem, seed) for seed in seeds), strict=True)
    noticed = f"{sum(map(math.isfinite, generations))}/{len(seeds)}"
    return problem.name, noticed, f"{statistics.median(generations):g}", f"{statistics.median(efforts):.1f}"


def main():
    halves = {"held-out": HELD_OUT, "tuning": TUNING}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=halves, help="default: both")
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    chosen, seeds = [arguments.half] if arguments.half else halves, range(arguments.seeds)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    stop_flushing()
    print(f"Median effort to the target, and the seeds that reached it within {BUDGET}.\n")
    with threadpool_limits(1):
        for half in chosen:
            header = [f"Task ({half})", "Target", "Search", "Search, one stage", "TPE", "TPE + Hyperband", "Random"]
            print_table(header, (row(problem, seeds) for problem in halves[half]))
            print()
        misleading = [problem for half in chosen for problem in halves[half] if problem.misleads]
        header = ["Task", "Seeds that stopped scouting", "After generations, median", "Effort on scouts, median"]
        print_table(header, (distrust_row(problem, seeds) for problem in misleading))


if __name__ == "__main__":
    main()
