import asyncio
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from praxist_pipeline.missions import steering
from praxist_pipeline.missions.researches import establish
from praxist_pipeline.peers.context import peer_context
from praxist_pipeline.reports.verification import verify
from praxist_pipeline.task.source import load_source
from praxist_pipeline.task.variants import EditRefused
from tests.cohort.staging import eventually
from tests.terminal import by_knob, prax, propose, script_peers, trainer_task


def status(bench):
    return json.loads(prax(bench, "status", "t", "--json").out)


def own_folder(bench, knob):
    prax(bench, "checkout", "t", f"mine-{knob}", "--variant", "baseline")
    (bench.folder / f"mine-{knob}" / "model" / "knob.txt").write_text(f"{knob}\n")
    return f"mine-{knob}"


async def idle(lab):
    pass


def test_a_retracted_best_gives_way_at_once_and_history_stays(trained, monkeypatch):
    rows, marker = by_knob(trained), trained.marker(1)
    said = prax(trained, "retract", "t", "best", "--why", "It reads the labels.").out
    assert f"The best is {rows[3]['variant'][:12]}" in said
    best = status(trained)["best"]
    assert (best["variant"], best["verdict"], best["confirmed"]) == (rows[3]["variant"], "unconfirmed", None)
    assert (by_knob(trained)[7]["lanes"], by_knob(trained)[7]["retracted"]) == ([], True)
    assert "It reads the labels." in prax(trained, "show", "t", rows[7]["id"]).out
    assert "which was retracted" in prax(trained, "submit", "t", checked_out(trained, rows[7]), exits=2).err

    parents = []
    script_peers(monkeypatch, lambda lab: idle(parents.append(lab.assignment.parent)))
    assert verify(trained.advance(trained.folder / "t", 3)).problems == ()
    assert trained.marker(1) == marker and trained.marker(2)["best"] == rows[3]["variant"]
    assert rows[7]["variant"] not in parents and by_knob(trained)[3]["lanes"] == ["confirmed", "incubator"]


def checked_out(bench, row):
    prax(bench, "checkout", "t", "out", "--variant", row["variant"])
    return "out"


def test_descendants_of_a_retracted_variant_are_flagged_but_not_barred(trained):
    rows = by_knob(trained)
    for _ in range(2):
        said = prax(trained, "retract", "t", rows[3]["variant"][:8], "--why", "It cheats.").out
    assert f"not barred: {rows[7]['variant'][:12]}" in said and len(trained.research().steering()) == 1
    flagged = {knob: row["retracted_ancestor"] for knob, row in by_knob(trained).items() if row["retracted_ancestor"]}
    assert flagged == {7: rows[3]["variant"]} and status(trained)["best"]["variant"] == rows[7]["variant"]
    for command in ("status", "show"):
        assert f"descends from {rows[3]['variant'][:12]}" in prax(trained, command, "t").out

    prax(trained, "retract", "t", rows[3]["variant"], "--why", "It cheats.", "--descendants")
    assert status(trained)["retracted"] == sorted(rows[knob]["variant"] for knob in (3, 7))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("retract", "t", "baseline", "--why", "No."), "baseline cannot be retracted"),
        (("retract", "t", "best", "--why", " "), "cannot be empty"),
        (("note", "t", "\udce9vite"), "not UTF-8"),
        (("note", "t", "x" * 4001), "at most 4,000 characters"),
        (("submit", "t", "t/baseline"), "same as the baseline"),
        (("submit", "t", "missing"), "no such folder"),
    ],
)
def test_bad_steering_is_refused_and_nothing_is_recorded(trained, arguments, message):
    assert message in prax(trained, *arguments, exits=2).err
    assert trained.research().steering() == []


def test_a_submitted_variant_is_evaluated_once_and_can_win(trained, monkeypatch):
    folder = own_folder(trained, 9)
    for _ in range(2):
        assert "--generations 3" in prax(trained, "submit", "t", folder, "--hypothesis", "Nine is better.").out
    assert len(status(trained)["pending"]["submitted"]) == 1

    script_peers(monkeypatch, idle)
    assert verify(trained.advance(trained.folder / "t", 4)).problems == ()
    (row,) = [row for row in trained.results() if row["family"] == "submitted"]
    assert (row["generation"], row["peer"], row["hypothesis"]) == (2, None, "Nine is better.")
    state = status(trained)
    assert (state["best"]["variant"], state["best"]["verdict"]) == (row["variant"], "improved")
    assert state["pending"]["submitted"] == []


def test_a_submitted_folder_is_held_to_the_work_surface_and_defaults_fill_its_parameters(bench):
    task = bench.task(files={"baseline/train.py": "1", "baseline/fixed.py": "1"}, editable=["params.json", "train.py"])
    establish(bench.store, load_source(task, bench.home))
    (mine := bench.folder / "mine").mkdir()
    (mine / "train.py").write_text("2")
    assert "which changes train.py." in prax(bench, "submit", "t", "mine").out
    (mine / "params.json").write_bytes(b'\xef\xbb\xbf{"x": 3}\r\n')
    digest = prax(bench, "submit", "t", "mine").out.split()[1].rstrip(",")
    assert json.loads(prax(bench, "show", "t", digest, "--json").out)["variant"]["parameters"] == {"x": 3, "y": 0}
    (mine / "fixed.py").write_text("2")
    assert "fixed.py is outside the editable files" in prax(bench, "submit", "t", "mine", exits=2).err
    (mine / "params.json").write_text("{x: 3}")
    assert "params.json is not a JSON object" in prax(bench, "submit", "t", "mine", exits=2).err


def test_a_live_run_takes_notes_submissions_and_retractions(bench_on_each_database, monkeypatch):
    bench, seen = bench_on_each_database, {}

    async def play(lab):
        if lab.generation == 0:
            return await propose(lab, 5)
        cheat = lab.variants.get(by_knob(bench)[5]["variant"])
        prax(bench, "note", "t", "Never touch the labels.")
        prax(bench, "retract", "t", "best", "--why", "It touches the labels.")
        seen["submit"] = prax(bench, "submit", "t", own_folder(bench, 4)).out
        await eventually(lambda: lab.retracted and 4 in by_knob(bench))
        seen["parent"], seen["context"] = lab.assignment.parent, repr(await peer_context(lab))
        try:
            await propose(lab, 6, cheat)
        except EditRefused as refusal:
            seen["refusal"] = str(refusal)

    script_peers(monkeypatch, play)
    assert verify(bench.advance(trainer_task(bench), 2)).problems == ()
    rows = by_knob(bench)
    assert "takes it up now" in seen["submit"] and "was retracted" in seen["refusal"]
    assert seen["parent"] == rows[1]["variant"] and "Never touch the labels." in seen["context"]
    assert bench.marker(1)["best"] == rows[4]["variant"] and rows[4]["generation"] == 1


def test_a_variant_that_comes_while_a_generation_closes_waits_for_the_next(bench, monkeypatch):
    async def play(lab):
        if lab.generation == 0:
            await propose(lab, 2)
            await eventually(lambda: lab.closing)
            prax(bench, "submit", "t", own_folder(bench, 4))
            await asyncio.sleep(0.3)

    script_peers(monkeypatch, play)
    trigger = {"min_findings": 1, "min_contributing_peers": 1}
    assert verify(bench.advance(trainer_task(bench, synthesis_trigger=trigger), 2)).problems == ()
    assert (bench.marker(0)["close_reason"], by_knob(bench)[4]["generation"]) == ("synthesis_trigger", 1)


def test_notes_given_at_once_all_get_a_number(bench_on_each_database):
    bench = bench_on_each_database
    research = establish(bench.store, load_source(bench.task(), bench.home))
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(lambda index: steering.note(research, f"Note {index}."), range(12)))
    assert sorted(row.number for row in rows) == list(range(1, 13))


@pytest.mark.parametrize("submitted", ["repository", "clone"])
def test_submitting_the_repository_leaves_out_its_task_data_and_private_files(bench, submitted):
    repository = bench.folder / "repository"
    files = {"../model/knob.txt": "1\n", "../labels.csv": "secret", "../data/x.csv": "1"}
    evaluator = {"function": "evaluate.py:evaluate", "private": ["../labels.csv"]}
    bench.folder, outer = repository, bench.folder
    task = trainer_task(bench, files=files, baseline="..", data=["../data"], evaluator=evaluator)
    bench.folder = outer
    establish(bench.store, load_source(task, bench.home))
    shutil.copytree(repository, bench.folder / "clone")
    (bench.folder / submitted / "model" / "knob.txt").write_text("2\n")

    assert prax(bench, "submit", "t", submitted).out.splitlines()[0].endswith("which changes model/knob.txt.")
