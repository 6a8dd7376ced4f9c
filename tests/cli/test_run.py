import json
import shutil

import pytest

from praxist_pipeline.errors import Corrupt, Halt, InvalidInput
from praxist_pipeline.files import digest_file
from praxist_pipeline.planning.agenda import Agenda
from tests.workbench import PARABOLA, Workbench

TIMING = {"seconds", "started_at", "finished_at"}


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("prax.db"))
    return {path: path.read_bytes() for path in files if "work" not in path.parts}


def timeless(rows):
    return [{key: value for key, value in row.items() if key not in TIMING} for row in rows]


def test_a_run_commits_chained_generations_beats_the_baseline_and_can_be_extended(bench):
    task = bench.task(cohort={"peers": 3, "experiments_per_peer": 5}, confirmation={"repeats": 2})
    run = bench.run("prax", "run", task, "--generations", 2)
    folder = bench.home / "researches" / "t"
    first_marker = (folder / "gen_0" / "generation_boundary.json").read_bytes()

    assert "Improved: score" in run.stdout and "Projected" in run.stderr
    assert bench.marker(0)["previous_marker"] is None
    assert bench.marker(1)["previous_marker"] == digest_file(folder / "gen_0" / "generation_boundary.json")
    assert {path.name for path in (folder / "gen_1").iterdir()} >= {"CLOSING_SIGNAL", "STOP_SIGNAL", "agenda.json"}
    manifest = json.loads((folder / "frontier" / "frontier_manifest.json").read_text())
    assert manifest["lanes"]["confirmed"][0]["variant"] == manifest["best"] and manifest["rejections"]

    for view in ("frontier/frontier_manifest.json", "orchestrator_status.json", "gen_0/agenda.json"):
        (folder / view).unlink()
    bench.prax("run", task, "--generations", 4)
    status = json.loads(bench.prax("status", "t", "--json").stdout)
    assert (status["committed_generations"], status["best"]["verdict"]) == (4, "improved")
    assert status["best"]["metrics"]["score"] > status["baseline"]["metrics"]["score"] == -10
    assert (folder / "gen_0" / "generation_boundary.json").read_bytes() == first_marker
    assert (folder / "gen_0" / "agenda.json").exists()


def test_one_seed_gives_the_same_results_whatever_the_name_and_the_timing(bench):
    jittery = PARABOLA.replace("    p =", "    import random, time; time.sleep(random.random() / 30)\n    p =")
    evaluator = {"function": "evaluate.py:evaluate", "stages": ["scout", "complete"]}
    for name, seed, slots in (("one", 7, 1), ("two", 7, 4), ("other", 8, 4)):
        cohort = {"peers": 4, "experiments_per_peer": 3, "parallel_evaluations": slots}
        bench.advance(bench.task(jittery, evaluator=evaluator, cohort=cohort), 2, name=name, seed=seed)

    assert timeless(bench.results("one")) == timeless(bench.results("two")) != timeless(bench.results("other"))


def test_a_changed_evaluator_is_refused_with_one_message_and_nothing_changes(bench):
    bench.advance(bench.task(), 1)
    before, rows = snapshot(bench.home), bench.results()

    refused = bench.prax("run", bench.task(PARABOLA + "\n# easier\n"), exits=2)

    assert len(refused.stderr.splitlines()) == 1
    assert "evaluate.py was changed" in refused.stderr and "--from t" in refused.stderr
    assert (snapshot(bench.home), bench.results()) == (before, rows)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cohort": {"experiments_per_pear": 3}}, 'Did you mean "experiments_per_peer"?'),
        ({"evaluator": {"function": "missing.py:evaluate"}}, "missing.py does not exist"),
        ({"parameters": {"x": {"low": 2, "high": 1}}}, "must be below high"),
    ],
)
def test_a_bad_task_is_refused_before_anything_is_created(bench, settings, message):
    refused = bench.prax("run", bench.task(**settings), exits=2)

    assert message in refused.stderr and len(refused.stderr.splitlines()) == 1
    assert not bench.home.exists()


def test_other_changes_apply_from_the_next_generation_and_are_recorded_there(bench):
    bench.advance(bench.task(), 1)
    research = bench.advance(bench.task(cohort={"peers": 3, "experiments_per_peer": 1}), 2)

    assert [research.generation(n).context["task"]["cohort"]["peers"] for n in (0, 1)] == [2, 3]
    assert {row["peer"] for row in bench.results() if row["generation"] == 1} == {0, 1, 2}
    assert len(research.decided(1, Agenda).assignments) == 3
    with pytest.raises(InvalidInput, match="created with --seed 0"):
        bench.advance(bench.task(), 3, seed=1)


def test_a_failed_baseline_stops_before_any_peer_and_a_mended_task_takes_its_place(bench):
    with pytest.raises(Halt, match="ModuleNotFoundError: No module named 'absent'"):
        bench.advance(bench.task("import absent"), 1)
    assert bench.results() == [] and bench.research().committed() == 0

    assert bench.advance(bench.task(), 1).committed() == 1
    with pytest.raises(InvalidInput, match="was changed"):
        bench.advance(bench.task("import absent"), 2)


BAD_SUMMARIES = """
import json, sys
x = json.load(open(sys.argv[1] + "/params.json"))["x"]
texts = ['{"metrics": {"score": %s}}' % value for value in ("0", "NaN", "Infinity", "true", '"9"')]
texts += ['{"metrics": {}}', '{"metrics": {"score": 9', None, '{"metrics": {"score": 9}}']
if texts[x]:
    open(sys.argv[2], "w").write(texts[x])
sys.exit(3 if x == 8 else 0)
"""


def test_bad_summaries_are_kept_with_their_reason_and_never_get_a_score_or_a_lane(bench):
    evaluator = {"command": ["{python}", "evaluate.py", "{variant}", "{summary}"], "deterministic": True}
    settings = {"parameters": {"x": {"choices": list(range(9))}}, "cohort": {"peers": 1, "experiments_per_peer": 8}}
    research = bench.advance(bench.task(BAD_SUMMARIES, evaluator=evaluator, **settings), 1)

    baseline, *rest = bench.results()
    assert sorted(row["parameters"]["x"] for row in rest) == list(range(1, 9))
    assert all((row["status"], row["metrics"], row["lanes"]) == ("failed", {}, []) and row["error"] for row in rest)
    assert bench.marker(0)["best"] == baseline["variant"] and research.committed() == 1


def test_results_without_required_ratios_give_one_warning_for_the_generation(bench, caplog):
    bench.advance(bench.task(maturity={"require_ratio_gate": True}), 1)

    assert (
        len([record for record in caplog.records if "effort_ratio" in record.message and "results" in record.message])
        == 1
    )
    assert {(row["maturity"], *row["lanes"]) for row in bench.results()} == {("unknown", "candidate")}
    assert (bench.marker(0)["maturity_outcome"], bench.marker(0)["best"]) == ("insufficient", None)


def test_generations_without_a_usable_result_stop_the_run_with_the_commonest_error(bench):
    only_the_baseline = PARABOLA.replace(
        "    return", "    assert p['x'] == p['y'] == 0, 'licence expired'\n    return"
    )
    cohort = {"peers": 1, "experiments_per_peer": 2, "max_barren_generations": 2}

    stopped = bench.prax("run", bench.task(only_the_baseline, cohort=cohort), "--generations", 9, exits=1)

    assert "2 generations in a row" in stopped.stderr and "licence expired" in stopped.stderr
    assert bench.research().committed() == 2


def test_the_newest_generation_is_pending_without_its_marker_and_a_changed_one_is_corruption(bench):
    task = bench.task()
    research = bench.advance(task, 2)
    rows, marker = bench.results(), research.folder.marker(1).read_bytes()

    research.folder.marker(1).unlink()
    assert research.committed() == 1
    bench.advance(task, 2)
    assert (bench.results(), research.folder.marker(1).read_bytes()) == (rows, marker)

    research.folder.marker(1).write_bytes(marker.replace(b"peers_finished", b"stopped"))
    with pytest.raises(Corrupt, match="gen_1"):
        bench.advance(task, 3)


def test_a_copy_of_the_home_resumes_elsewhere_with_the_same_results(bench, tmp_path_factory):
    bench.advance(bench.task(), 1)
    bench.store.close()
    elsewhere = Workbench(tmp_path_factory.mktemp("elsewhere"))
    shutil.copytree(bench.home, elsewhere.home, symlinks=True)

    for place in (bench, elsewhere):
        place.advance(place.task(), 2)

    assert timeless(elsewhere.results()) == timeless(bench.results())
    elsewhere.close()


def test_a_mended_baseline_does_not_resume_from_the_broken_ones_checkpoint(bench):
    code = """
    import os, pathlib

    def evaluate(variant, stage, seed):
        saved = pathlib.Path(os.environ["PRAX_CHECKPOINT"], "score")
        saved.exists() or saved.write_text("{score}")
        return {{"metrics": {{"score": int(saved.read_text()) / {divisor}}}}}
    """
    with pytest.raises(Halt, match="ZeroDivisionError"):
        bench.advance(bench.task(code.format(score=999, divisor=0)), 1)

    bench.advance(bench.task(code.format(score=1, divisor=1)), 1)

    assert bench.results()[0]["metrics"] == {"score": 1}


def test_repeats_follow_the_settings_of_the_generation_that_runs_them(bench):
    bench.advance(bench.task(cohort={"peers": 2, "experiments_per_peer": 5}), 1)
    bench.advance(bench.task(replication={"share": 0}), 2)

    assert not any(row["replicate"] for row in bench.results())
