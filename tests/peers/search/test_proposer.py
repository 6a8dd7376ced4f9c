import math
import subprocess
import sys

import numpy as np
import pytest

from praxist_pipeline.peers.search.gaussian_process import fit_settings
from praxist_pipeline.peers.search.proposer import suggest
from tests.peers.search.cohort import SQUARE, TWO_STAGES, Cohort, hill, make_task

MIXED = {
    "C": {"low": 0.001, "high": 1000, "log": True},
    "depth": {"low": 1, "high": 40, "integer": True},
    "kernel": {"choices": ["linear", "rbf", None]},
}
RANDOM = {"method": "random"}


def mixed(values, stage):
    return -((math.log10(values["C"]) - 1) ** 2) - (values["depth"] - 7) ** 2 / 100 - (values["kernel"] != "rbf")


def experiments(results):
    return [(result.variant, result.stage) for result in results]


def test_one_generation_beats_the_baseline_at_the_full_stage_and_three_find_the_optimum():
    cohort = Cohort(make_task(MIXED, TWO_STAGES), mixed)

    cohort.advance()
    assert cohort.best.scores > cohort.baseline.scores

    cohort.advance(2)
    assert cohort.best.parameters == {"C": pytest.approx(10, rel=0.1), "depth": 7, "kernel": "rbf"}
    assert sum(result.stage == "complete" for result in cohort.results) <= len(cohort.results) / 3


def test_guided_search_beats_the_random_control_among_fifty_parameters():
    parameters = {f"x{i}": {"low": 0, "high": 1} for i in range(50)}

    def best(**settings):
        cohort = Cohort(make_task(parameters, **settings), lambda v, _: -sum((x - 0.7) ** 2 for x in v.values()))
        cohort.advance(2)
        return max(result.scores[0] for result in cohort.results), cohort.baseline.scores[0]

    guided, baseline = best()
    assert guided > 0.9 * baseline > best(runtime=RANDOM)[0]


def test_the_random_control_ignores_scores_and_runs_only_in_full():
    task = make_task(stages=TWO_STAGES, runtime=RANDOM)
    results = Cohort(task).advance(3)

    assert experiments(results) == experiments(Cohort(task, lambda v, _: -hill(v)).advance(3))
    assert {result.stage for result in results} == {"complete"}


@pytest.mark.parametrize("seed", [0, -7, 10**30])
def test_a_seed_gives_the_same_suggestions_whatever_ran_before(seed):
    cohort = Cohort(make_task(stages=TWO_STAGES), seed=seed, peers=2)
    cohort.advance(allowance=4)
    forward = [cohort.work(cohort.situation(peer), 4) for peer in (0, 1)]
    fit_settings.cache_clear()

    assert [cohort.work(cohort.situation(peer), 4) for peer in (1, 0)] == forward[::-1]
    cohort.seed += 1
    assert cohort.work(cohort.situation(0), 4) != forward[0]


def test_peers_drawn_to_the_same_corner_never_repeat_each_other():
    cohort = Cohort(make_task(stages=TWO_STAGES), lambda v, _: v["x"] + v["y"])
    cohort.advance(3)

    assert cohort.best.parameters == {"x": 1, "y": 1}
    assert len(set(experiments(cohort.results))) == len(cohort.results)


@pytest.mark.parametrize("settings", [{}, {"stages": TWO_STAGES}, {"runtime": RANDOM}])
def test_a_tiny_space_is_measured_once_and_then_the_peers_stop(settings):
    parameters = {"n": {"low": 1, "high": 3, "integer": True}, "share": {"choices": [1, 1.0, True]}}
    cohort = Cohort(make_task(parameters, **settings), lambda v, _: v["n"])

    assert cohort.advance(4) == []
    everything = [cohort.baseline, *cohort.results]
    assert len(set(experiments(everything))) == len(everything)
    assert sum(result.stage == "complete" for result in everything) == 9


def test_a_large_cohort_still_finds_work_in_a_discrete_space():
    parameters = {name: {"low": 0, "high": 99, "integer": True} for name in "xy"}
    cohort = Cohort(make_task(parameters), peers=1024)

    assert all(suggest(cohort.situation(peer), [], 1) for peer in range(0, 1024, 50))


@pytest.mark.parametrize("allowance", [1, 2, 3, 5, 9])
def test_each_generation_meets_the_mature_quorum_even_when_nothing_beats_the_baseline(allowance):
    task = make_task(stages=TWO_STAGES, synthesis_trigger={"mature_quorum_fraction": 0.5})
    cohort = Cohort(task, lambda v, _: -abs(v["x"] - 0.5) - abs(v["y"] - 0.5))
    cohort.advance(allowance=allowance)

    for peer in (0, 1):
        assert any(result.eligible for result in cohort.work(cohort.situation(peer), allowance))


def test_a_good_scout_left_by_an_earlier_generation_is_promoted_by_exactly_one_peer():
    cohort = Cohort(make_task(stages=TWO_STAGES))
    for x, y in [(0.1, 0.1), (0.2, 0.9), (0.9, 0.9), (0.4, 0.4)]:
        cohort.know({"x": x, "y": y}, "scout")
    left = cohort.know({"x": 0.8, "y": 0.3}, "scout")

    assert experiments(cohort.advance(allowance=1)).count((left, "complete")) == 1


def test_peers_keep_out_of_a_region_that_fails():
    cohort = Cohort(make_task(), lambda v, _: None if v["y"] > 0.6 else hill(v))
    last = cohort.advance(3)

    assert sum(result.scores is None for result in last) <= 3
    assert cohort.best.scores[0] > -1e-3


def test_scouts_that_fail_in_full_lose_their_pull():
    cohort = Cohort(
        make_task(stages=TWO_STAGES), lambda v, stage: None if stage == "complete" and v["x"] > 0.7 else hill(v)
    )
    cohort.advance(5)

    assert cohort.best.scores[0] > -0.03
    full = [result for result in cohort.results if result.stage == "complete"]
    # The best that works lies on the edge, so some fail just beyond it. The scouts' own optimum is at 0.8.
    assert sum(result.parameters["x"] > 0.75 for result in full) <= len(full) / 4


def test_a_search_in_which_everything_fails_goes_on_trying_new_points():
    cohort = Cohort(make_task(stages=TWO_STAGES), lambda v, _: 0.0 if v == {"x": 0.5, "y": 0.5} else None)
    cohort.advance(2)

    assert len(set(experiments(cohort.results))) == 64


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("stages", [("complete",), TWO_STAGES])
def test_wild_scores_do_not_hide_the_optimum(stages):
    cohort = Cohort(make_task(stages=stages), lambda v, _: -1e300 if v["x"] < 0.3 else hill(v) * 1e-9)
    cohort.advance(3)

    assert hill(cohort.best.parameters) > -2e-3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "score", [lambda v: 0.0, lambda v: math.copysign(1e300, v["x"] - 0.5), lambda v: v["x"] * 1e-320]
)
def test_flat_or_extreme_scores_still_give_readable_hypotheses(score):
    cohort = Cohort(make_task(stages=TWO_STAGES), lambda v, _: score(v), peers=2)
    cohort.advance(2)

    assert len(cohort.suggestions) == 32
    assert not any(word in s.hypothesis for s in cohort.suggestions for word in (" nan", " inf", " -inf"))


def test_one_lucky_result_does_not_outweigh_its_repeats():
    noise = np.random.default_rng(0)
    cohort = Cohort(make_task(), lambda v, _: hill(v) + noise.normal(0, 0.02))
    cohort.advance()
    lucky = {"x": 0.2, "y": 0.8}
    for _ in range(9):
        cohort.know(lucky)
    cohort.evaluate, honest = lambda v, _: 0.5, cohort.evaluate
    cohort.know(lucky)
    cohort.evaluate = honest

    assert cohort.best.parameters == lucky
    assert np.median([hill(result.parameters) for result in cohort.work(cohort.situation(), 8)]) > -0.05


@pytest.mark.parametrize(
    ("sigma", "deterministic", "looks"), [(0, False, True), (0.3, False, False), (0.3, True, True)]
)
def test_the_close_up_model_is_not_fitted_to_noise(sigma, deterministic, looks):
    chance = np.random.default_rng(0)
    task = make_task(evaluator={"command": ["true"], "stages": ["complete"], "deterministic": deterministic})
    cohort = Cohort(task, lambda v, _: hill(v) + chance.normal(0, sigma))
    for x, y in chance.random((40, 2)).tolist():
        cohort.know({"x": x, "y": y})

    assert ("full results around the best" in suggest(cohort.situation(), [], 8).hypothesis) == looks


@pytest.mark.parametrize("start", [{"C": -5.0, "depth": 900, "kernel": "other"}, {"C": "auto", "depth": None}])
def test_a_baseline_outside_the_space_gives_proposals_inside_it(start):
    task = make_task(MIXED, TWO_STAGES)
    cohort = Cohort(task, lambda v, stage: -3.0 if v == start else mixed(v, stage), start=start)

    for result in cohort.advance():
        assert all(task.parameters[name].admits(result.parameters[name]) for name in MIXED)
    assert cohort.best.scores[0] > -3


def test_the_primary_metric_comes_first_but_the_front_is_served():
    task = make_task(SQUARE, metrics={"score": "maximize", "speed": "maximize"})
    cohort = Cohort(task, lambda v, _: (hill(v), -v["x"]))
    cohort.advance(4)

    assert cohort.best.scores[0] > -1e-3
    trades = [s.parameters for s in cohort.suggestions if "for better speed" in s.hypothesis]
    assert 0 < len(trades) <= len(cohort.suggestions) / 3
    assert sum(v["x"] < 0.6 and abs(v["y"] - 0.3) < 0.1 for v in trades) >= 3


def test_a_peer_with_thousands_of_results_builds_on_the_best_of_them():
    cohort = Cohort(make_task(), peers=1)
    points = np.random.default_rng(0).random((3000, 2)).tolist()
    own = [cohort.measure({"x": x, "y": y}, "complete") for x, y in points]

    assert hill(suggest(cohort.situation(), own, 100).parameters) > -0.005


def test_the_search_imports_neither_scipy_nor_scikit_learn():
    code = "import sys, praxist_pipeline.peers.search.proposer; print({'scipy', 'sklearn'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
