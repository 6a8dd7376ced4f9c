import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from praxist_pipeline.errors import InvalidInput
from praxist_pipeline.missions.carrying import carry_over, merge_lines
from praxist_pipeline.missions.lessons import lesson_rows
from praxist_pipeline.missions.researches import establish
from praxist_pipeline.reports.verification import verify
from praxist_pipeline.store.variants import Variants
from praxist_pipeline.task.source import load_source
from tests.terminal import TRAINER, by_knob, prax, propose, script_peers, trainer_task


def new_research(bench, task, name="new"):
    return establish(bench.store, load_source(task, bench.home), name)


def carried(research):
    variants = Variants(research, research.task())
    return [variants.get(row.variant) for row in research.steering()]


@pytest.fixture
def warnings(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("praxist_pipeline"), "propagate", True)
    return caplog


def test_retained_variants_are_measured_again_under_the_fixed_evaluator(bench, monkeypatch):
    async def play(lab):
        for knob in (3, 5, 8, -1) if lab.research.name == "t" else ():
            await propose(lab, knob)

    script_peers(monkeypatch, play)
    old = bench.advance(trainer_task(bench), 1)
    prax(bench, "retract", "t", "best", "--why", "It cheats.")
    fixed = trainer_task(bench, TRAINER.replace('"score": knob', '"score": 20 - (knob - 3) ** 2'))
    new = new_research(bench, fixed)
    for generations in (1, 2):
        carry_over(old, new)
        bench.advance(fixed, generations, "new")

    rows = [row for row in bench.results("new") if row["kind"] == "experiment"]
    assert [int(row["metrics"]["score"]) for row in rows] == [16, 20]
    assert rows[1]["hypothesis"] == f"Carried over from {by_knob(bench)[3]['variant'][:12]} of t. A knob of 3."
    assert bench.marker(1, "new")["best"] == rows[1]["variant"] and verify(new).problems == ()
    assert {(row["text"], "t") for row in lesson_rows(old)} <= {
        (row["text"], row["origin"]) for row in lesson_rows(new)
    }
    assert lesson_rows(old) and "carried over from t" in prax(bench, "status", "new").out
    with pytest.raises(InvalidInput, match="t has committed generations"):
        carry_over(new, old)


def test_a_descendant_of_a_retracted_variant_is_named_and_left_behind(trained, warnings):
    rows = by_knob(trained)
    prax(trained, "retract", "t", rows[3]["variant"], "--why", "It cheats.")
    carry_over(trained.research(), new := new_research(trained, trained.folder / "t"))

    assert rows[7]["variant"] not in [variant.digest for variant in carried(new)]
    assert f"{rows[7]['variant'][:12]} of t is not carried over: it descends from" in warnings.text


def test_changes_are_merged_into_the_new_baseline_and_misfits_are_named(bench, monkeypatch, warnings):
    edits = {"merged.py": b"A\nb\nc\nd\n", "clashing.py": b"mine\n", "scorer.py": b"cheat\n"}
    script_peers(monkeypatch, lambda lab: propose(lab, 5, files=edits))
    files = {"baseline/merged.py": "a\nb\nc\nd\n", "baseline/clashing.py": "old\n", "baseline/scorer.py": "fair\n"}
    old = bench.advance(trainer_task(bench, files=files), 1)
    files |= {"baseline/merged.py": "a\nb\nc\nD\n", "baseline/clashing.py": "new\n"}
    new = new_research(bench, trainer_task(bench, files=files, editable=["**", "!scorer.py"]))
    carry_over(old, new)

    (variant,) = carried(new)
    assert set(variant.changes) == {"merged.py", "model/knob.txt"}
    assert Variants(new, new.task()).read(variant, "merged.py") == b"A\nb\nc\nD\n"
    assert "clashing.py. The new baseline changes the same lines" in warnings.text
    assert "scorer.py is outside the editable files" in warnings.text and "in part" in new.steering()[0].text


def test_parameters_keep_the_values_that_the_new_task_allows(bench, warnings):
    old = bench.advance(bench.task(), 1)
    best = Variants(old, old.task()).get(bench.marker(0)["best"]).parameters
    parameters = {"x": {"low": -9, "high": 9}, "y": {"low": 50, "high": 60}, "z": {"choices": ["on", "off"]}}
    carry_over(old, new := new_research(bench, bench.task(parameters=parameters)))
    assert carried(new)[0].parameters == {"x": best["x"], "y": 55, "z": "on"}
    assert f"y = {best['y']}, which the new task does not allow" in warnings.text


@given(st.lists(st.sampled_from([b"", b"x\n", b"y\r\nz\n", None]), min_size=8, max_size=8))
def test_edits_to_separate_halves_of_a_file_merge(replacements):
    lines = [b"line %d\n" % number for number in range(8)]
    edited = [line if new is None else new for line, new in zip(lines, replacements, strict=True)]

    def file(top, bottom):
        return b"".join([*top[:4], b"middle\n", *bottom[4:]])

    assert merge_lines(file(lines, lines), file(edited, lines), file(lines, edited)) == file(edited, edited)


def test_a_hypothesis_of_the_greatest_length_does_not_stop_the_carrying(bench, monkeypatch):
    script_peers(monkeypatch, lambda lab: propose(lab, 5, hypothesis="x" * 4000))
    task = trainer_task(bench)
    old, new = bench.advance(task, 1), new_research(bench, task)
    carry_over(old, new)

    assert len(carried(new)) == 1
