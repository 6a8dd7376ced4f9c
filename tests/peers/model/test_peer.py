import json
import threading

import pytest

from benchmarks.scripted_model import Fault, Reply, ScriptedModel, call, say
from praxist_pipeline.missions.lessons import lesson_rows
from praxist_pipeline.reading import read_research
from praxist_pipeline.store.turns import gate_rows, read_conversation, usage_rows
from tests.peers.model.scripts import (
    agenda,
    assert_the_bills_agree,
    experiments,
    improver,
    model_task,
    peer_of,
    set_value,
)
from tests.workbench import wait_for


def test_each_generation_is_told_the_agenda_frontier_and_lessons_of_the_last(bench):
    def script(request):
        if "agenda" in request.tools:
            return agenda(request, rationale="Large values paid, so push them.")
        if "Generation 0." not in request.text:
            return improver(request)
        if peer_of(request) == 1 and request.step == 0:
            return call("remember", text="Fractions are a dead end here.", lesson="negative")
        if peer_of(request) == 1 and request.step == 1:
            return set_value(request, "1/0", "Dividing by zero reaches infinity.")
        return improver(request)

    with ScriptedModel(script) as model:
        research = bench.advance(model_task(bench, model.runtime(), peers=2, planner=None), 3)

    assert research.committed() == 3
    best = max((row for row in experiments(bench) if row["generation"] == 0 and row["metrics"]), key=score)
    openings = [one.text for one in model.requests if "Generation 1." in one.text and "experiment" in one.tools]
    assert len(openings) == 4
    for prompt in openings:
        assert "Large values paid, so push them." in prompt
        assert f"Frontier:\n- {best['variant'][:12]}" in prompt
        assert best["hypothesis"] in prompt
        assert "Fractions are a dead end here." in prompt
        assert "ZeroDivisionError" in prompt
    assert max(map(score, experiments(bench)[-4:])) > score(best) + 200
    assert_the_bills_agree(research, model)


def score(row):
    return row["metrics"]["score"]


@pytest.mark.parametrize("wire", ["openai", "anthropic", "google"])
def test_the_conversation_only_grows_so_the_cache_pays(bench, wire):
    with ScriptedModel(improver) as model:
        runtime = model.runtime(wire, max_output_tokens=700, settings={"stop_sequences": ["HALT"]})
        research = bench.advance(model_task(bench, runtime, experiments=3, source="VALUE = 1\n" + "# é\n" * 600), 1)

    first, second, third = model.requests  # no call follows the last experiment
    assert second.text.startswith(first.text) and third.text.startswith(second.text)
    assert "score 101 (+100)" in second.last
    assert {(one.wire, one.max_tokens) for one in model.requests} == {(wire, 700)}
    assert "HALT" in json.dumps(first.body)
    assert model.charges[2].cache_read >= model.charges[1].tokens - model.charges[1].output
    assert [score(row) for row in experiments(bench)] == [101, 102, 103]
    assert "score 103" in read_conversation(research, "peer:0:0:0")[-1].prompt["results"][0]["text"]
    assert_the_bills_agree(research, model)


def test_a_text_reply_or_max_steps_ends_a_peer_and_roles_choose_its_model(bench):
    def script(request):
        return say("Nothing to try.") if request.model == "scripted" else call("inspect", id="nothing")

    with ScriptedModel(script) as model:
        roles = [{"name": "quitter"}, {"name": "reader", "brief": "Read all.", "model": "openai:other"}]
        research = bench.advance(model_task(bench, model.runtime(max_steps=3, roles=roles), peers=2), 1)

    calls = sorted((row["peer"], row["model"]) for row in usage_rows(research))
    assert calls == [(0, "openai:scripted"), *[(1, "openai:other")] * 3]
    assert all(("Read all." in one.text) == (one.model == "other") for one in model.requests)
    assert bench.marker(0)["close_reason"] == "peers_finished"


def test_a_peer_gets_one_call_to_publish_when_the_generation_closes(bench):
    def script(request):
        if "closing" in request.last:
            return call("publish", mechanism="Larger values win.", valence="positive", effort_ratio=1, coverage_ratio=1)
        return improver(request)

    with ScriptedModel(script) as model:
        task = model_task(bench, model.runtime(), experiments=9, synthesis_trigger={"min_findings": 1})
        research = bench.advance(task, 1)

    assert [row["purpose"] for row in usage_rows(research)] == ["peer", "closing"]
    assert "Refused" not in read_conversation(research, "peer:0:0:0")[-1].prompt["results"][0]["text"]
    assert bench.marker(0)["close_reason"] == "synthesis_trigger"


def test_bad_replies_are_failed_turns_whose_tokens_count(bench_on_each_database):
    bench = bench_on_each_database

    def script(request):
        good = improver(request)
        bad = {
            0: Reply(),
            1: Reply(calls=good.calls, truncated=True),
            3: Reply(calls=(("experiment", '{"hypothesis": "cut'),)),
            4: Reply("x", spoil=lambda body: body | {"choices": [{"message": 7}]}),
            6: Reply("Half of \ud83d an emoji."),
            7: Reply("A \0 in the text.", good.calls),
        }
        return bad.get(request.step, good)

    with ScriptedModel(script) as model:
        research = bench.advance(model_task(bench, model.runtime(), experiments=3), 1)

    faults = [row["error"] for row in usage_rows(research)]
    assert [fault is None for fault in faults] == [False, False, True, False, False, True, False, True]
    assert "empty" in faults[0] and "cut off" in faults[1] and "JSON" in faults[3] and "malformed" in faults[4]
    assert "cut off" in model.requests[2].last
    assert [score(row) for row in experiments(bench)] == [103, 106, 108]
    assert any("cut off" in row["text"] for row in lesson_rows(research))
    assert_the_bills_agree(research, model)


@pytest.mark.parametrize("answer", [Reply(), Fault(400, "Your prompt was flagged.")])
def test_one_broken_peer_does_not_stop_the_others(bench, answer):
    with ScriptedModel(lambda request: answer if peer_of(request) == 0 else improver(request)) as model:
        research = bench.advance(model_task(bench, model.runtime(), peers=2), 1)

    assert [row["peer"] for row in experiments(bench)] == [1, 1]
    assert sum(peer_of(request) == 0 for request in model.requests) <= 3
    assert any("A peer broke off" in row["text"] for row in lesson_rows(research))
    assert_the_bills_agree(research, model)


def test_a_long_conversation_is_compacted_and_keeps_its_brief_and_results(bench):
    def script(request):
        seen.append(request)
        return set_value(request, 1000 + len(seen), "A long thought. " * 100)

    seen = []
    with ScriptedModel(script) as model:
        bench.advance(model_task(bench, model.runtime(context_tokens=3000), experiments=10), 1)

    assert max(charge.tokens - charge.output for charge in model.charges) <= 3000
    afresh = [number for number, request in enumerate(seen) if number and request.step == 0]
    assert 1 <= len(afresh) <= 4
    for number in afresh:
        assert seen[number].text.startswith(seen[0].text.rstrip())
        assert f"score {1000 + number - 1}" in seen[number].last and f"score {1000 + number}" in seen[number].last
    assert len(experiments(bench)) == 10


def test_a_server_with_a_smaller_context_than_declared_gets_a_compacted_conversation(bench):
    def script(request):
        if request.step == 2:
            return Fault(400, "This model's maximum context length is 2048 tokens.", "context_length_exceeded")
        return set_value(request, 1000 + len(model.requests))

    with ScriptedModel(script) as model:
        research = bench.advance(model_task(bench, model.runtime(), experiments=3), 1)

    assert [request.step for request in model.requests] == [0, 1, 2, 0]
    assert "score 1002" in model.requests[-1].last
    assert len(experiments(bench)) == 3
    assert_the_bills_agree(research, model)


def test_a_gated_peer_commits_to_a_contract_first_or_works_directly_when_it_cannot(bench):
    def script(request):
        if "contract" not in request.tools:
            return improver(request)
        ideas = range(3) if peer_of(request) == 1 else [0, 0, 0]
        return call(
            "contract",
            candidates=[{"mechanism": f"Idea {idea}", "critique": "It may not hold."} for idea in ideas],
            mechanism="Scale the value.",
            expected_observation="The score rises.",
            refuted_by="A flat score.",
        )

    with ScriptedModel(script) as model:
        gate = {"share": 0.6, "candidates": 3}
        research = bench.advance(model_task(bench, model.runtime(), peers=3, experiments=1, innovation_gate=gate), 2)

    passed, failed = gate_rows(research)
    assert read_research("t", bench.home).gates()["failure"].notna().tolist() == [False, True]
    assert (passed["peer"], passed["contract"]["refuted_by"], passed["failure"]) == (1, "A flat score.", None)
    assert (failed["peer"], failed["contract"]) == (2, None) and "3 different candidates" in failed["failure"]
    assert [peer_of(one) for one in model.requests if "It is refuted by: A flat score." in one.text] == [1]
    assert sorted(row["peer"] for row in usage_rows(research) if row["purpose"] == "gate") == [1, 2, 2]
    assert [row["peer"] for row in experiments(bench) if row["generation"] == 0] == [0, 1, 2]


def test_a_killed_run_resumes_mid_conversation_with_the_same_prompt_and_repeats_no_recorded_call(bench):
    killed = threading.Event()

    def script(request):
        if request.step == 2 and not killed.is_set():
            killed.wait()
            return Fault(500)
        return Reply("Thinking it over.", improver(request).calls)

    with ScriptedModel(script) as model:
        task = model_task(bench, model.runtime(), experiments=4)
        run = bench.start_prax("run", task, "--generations", 1)
        wait_for(lambda: len(model.requests) == 3 or run.poll() is not None)
        run.kill()
        run.wait()
        killed.set()
        research = bench.advance(task, 1)

    assert [request.step for request in model.requests] == [0, 1, 2, 2, 3]
    assert model.requests[2].body == model.requests[3].body
    assert [(score(row), row["attempts"]) for row in experiments(bench)] == [(101, 1), (102, 1), (103, 1), (104, 1)]
    usage = usage_rows(research)
    assert [row["error"] for row in usage] == [None, None, "interrupted", None, None]
    assert sum(row["tokens"] for row in usage if row["measured"]) == model.tokens
    assert usage[2]["usd"] > usage[3]["usd"]  # it may have been billed, so it counts at its worst
