import numpy as np
import pytest

from praxist_pipeline.peers.search.stages import rank_agreement
from tests.peers.search.cohort import TWO_STAGES, Cohort, hill, make_task


def stages(results):
    return {result.stage for result in results}


def backwards_scout(values, stage):
    return -hill(values) if stage == "scout" else hill(values)


def test_a_cheap_stage_that_misleads_is_dropped_and_the_hypotheses_say_why():
    cohort = Cohort(make_task(stages=TWO_STAGES), backwards_scout)

    assert stages(cohort.advance(2)) == {"complete"}
    assert "scout ranks variants unlike complete (agreement -1.00" in cohort.suggestions[-1].hypothesis
    assert cohort.best.scores[0] > -1e-3


def test_one_peer_finds_the_optimum_that_the_scouts_place_a_little_off_while_the_others_keep_scouting():
    def evaluate(values, stage):
        return hill({**values, "x": values["x"] + 0.1 * (stage == "scout")})

    cohort = Cohort(make_task(stages=TWO_STAGES), evaluate)
    cohort.advance(2)
    works = [cohort.work(cohort.situation(peer), 8) for peer in range(4)]
    first, *others = ([result for result in work if result.stage == "complete"] for work in works)

    assert len(first) >= 4 and all(len(full) <= 1 for full in others)
    assert max(result.scores[0] for result in first) > -1e-4


def test_a_stage_that_is_not_cheap_is_dropped_after_one_result():
    cohort = Cohort(make_task(stages=TWO_STAGES), efforts={"scout": 0.9})

    assert [result.stage for result in cohort.work(cohort.situation(1), 8)] == ["scout"] + ["complete"] * 7


def test_a_stage_that_never_gives_a_score_is_dropped():
    cohort = Cohort(make_task(stages=TWO_STAGES), lambda v, stage: None if stage == "scout" else hill(v))

    assert stages(cohort.advance(2)) == {"complete"}


def test_scouting_moves_up_to_the_next_stage_when_the_cheapest_misleads():
    task = make_task(stages=("scout", "medium", "complete"))
    cohort = Cohort(task, backwards_scout, efforts={"scout": 0.05, "medium": 0.2})

    assert stages(cohort.advance(3)) == {"medium", "complete"}


def test_nothing_runs_beyond_the_last_mature_stage():
    task = make_task(stages=("scout", "complete", "audit"), maturity={"mature_stages": ["complete"]})

    assert stages(Cohort(task).advance()) == {"scout", "complete"}


@pytest.mark.parametrize("effort", [0.1, None])
def test_scouts_in_other_units_or_without_an_effort_ratio_are_still_used(effort):
    def evaluate(values, stage):
        return 100 * hill(values) - 50 if stage == "scout" else hill(values)

    cohort = Cohort(make_task(stages=TWO_STAGES), evaluate, efforts={"scout": effort})

    assert "scout" in stages(cohort.advance(3))
    assert cohort.best.scores[0] > -1e-3


@pytest.mark.parametrize(
    ("cheap", "full", "agreement"),
    [
        ([1, 2, 3], [5, 6, 9], 1),
        ([3, 2, 1], [5, 6, 9], -1),
        ([1, 1, 1], [5, 6, 9], 0),
        ([2, 1, 3], [5, 5, 9], 1),
        ([1, 2, 5, 4, 3], [0, 0, 9, 9.001, 9.002], 1),
        ([9, 1, 2, 3, 4], [-1e300, 1, 2, 3, 4], 0.25),
    ],
)
def test_agreement_counts_pairs_by_their_gap_at_the_full_stage_and_no_diverged_run_decides_it(cheap, full, agreement):
    assert rank_agreement(np.array(cheap), np.array(full)) == pytest.approx(agreement, abs=1e-3)
