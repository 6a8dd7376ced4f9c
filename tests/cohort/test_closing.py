import asyncio
import json
import time

import pytest

from praxist_pipeline.evidence.findings import Finding, Valence
from praxist_pipeline.peers.lab import Frozen
from praxist_pipeline.planning.agenda import Agenda
from praxist_pipeline.store.evidence import read_findings
from praxist_pipeline.store.outputs import output_digest
from tests.cohort.staging import attempt, eventually
from tests.workbench import wait_for


def own_finding(lab, name="note", **values):
    place = {"generation": lab.generation, "track": lab.track.number, "peer": lab.peer}
    ratios = {"effort_ratio": 1.0, "coverage_ratio": 1.0}
    return Finding(
        id=name, automatic=False, mechanism="m", family="f", valence=Valence.NEGATIVE, **place, **ratios, **values
    )


def pass_the_cap(staging):
    staging.monkeypatch.setattr("praxist_pipeline.cohort.cohort.Cohort.past_the_cap", True)


def test_three_peers_end_complete_preliminary_and_still_running(staging, bench):
    async def play(lab):
        if lab.generation == 0:
            await attempt(lab, *[(5,), (7, "scout"), (99,)][lab.peer])
            await eventually(lambda: len(staging.log()) == 7)
            await asyncio.sleep(0)
            if lab.peer == 0:
                await eventually(lambda: len(lab.admission.running) == 1)
                pass_the_cap(staging)
        elif lab.peer == 0:
            staging.release(99)
            await eventually(lambda: not lab.admission.running)
        await lab.measure_assigned()

    staging.peers(play)
    cohort = {"peers": 3, "experiments_per_peer": 1, "parallel_evaluations": 3}
    task = staging.task(held=[99], cohort=cohort, synthesis_trigger={"drain_seconds": 0.2})
    advance = lambda generations: bench.advance(task, generations, wind_up=False)  # noqa: E731
    research = advance(1)

    marker, rows = bench.marker(0), staging.by_x()
    assert (marker["close_reason"], marker["maturity_outcome"]) == ("safety_cap", "sufficient")
    assert marker["unresolved"] == [rows[99]["id"]]
    assert (rows[5]["lanes"], rows[7]["lanes"]) == (["confirmed", "incubator"], ["candidate"])
    assert (rows[99]["status"], rows[99]["lanes"]) == ("unresolved", [])

    staging.monkeypatch.undo()
    staging.peers(play)
    advance(2)
    late = staging.by_x()[99]
    assert (late["status"], late["late"], late["generation"], late["lanes"]) == ("ok", True, 0, ["candidate"])
    assert bench.marker(0) == marker and bench.marker(1)["best"] == rows[5]["variant"]
    planned = [one for assignment in research.decided(1, Agenda).assignments for one in assignment.measurements]
    assert [(one.variant, one.replicate) for one in planned] == [(late["variant"], 1)]

    advance(3)
    assert bench.marker(2)["best"] == late["variant"]
    assert staging.started().count(99) == 2


def test_the_trigger_freezes_the_queue_before_the_signal_and_lets_running_work_finish(staging, bench):
    refused, events = [], []

    async def play(lab):
        if lab.peer == 3:
            await eventually(lambda: staging.signal("CLOSING_SIGNAL").exists())
            assert lab.closing and not staging.signal("STOP_SIGNAL").exists()
            events.extend(await lab.wait(60))
            lab.publish(own_finding(lab))
            with pytest.raises(Frozen):
                await lab.scratch(lab.variants.baseline, "true", 10)
            staging.release(20)
        try:
            await attempt(lab, [20, 10, 30, 40][lab.peer])
        except Frozen:
            refused.append(lab.peer)

    staging.peers(play)
    trigger = {"min_findings": 1, "min_contributing_peers": 1}
    cohort = {"peers": 4, "parallel_evaluations": 2}
    research = bench.advance(staging.task(held=[20], cohort=cohort, synthesis_trigger=trigger), 1)

    assert bench.marker(0)["close_reason"] == "synthesis_trigger"
    assert sorted(staging.started()) == [10, 20] and sorted(refused) == [2, 3]
    assert set(staging.by_x()) == {0, 10, 20}
    assert staging.by_x()[20]["lanes"] == ["confirmed", "incubator"]
    assert "signal" in [event.kind for event in events]
    assert "note" in [finding.id for finding in read_findings(research)]
    assert json.loads(research.folder.status.read_text())["close_reason"] == "synthesis_trigger"


def test_a_result_between_the_first_scan_and_the_cutoff_is_promoted(staging, bench):
    async def play(lab):
        if lab.peer == 0:
            await attempt(lab, 50)
        else:
            await eventually(staging.started)
            pass_the_cap(staging)
            await eventually(lambda: staging.signal("CLOSING_SIGNAL").exists())
            staging.release(50)

    staging.peers(play)
    bench.advance(staging.task(held=[50]), 1)

    assert bench.marker(0)["close_reason"] == "safety_cap"
    assert (staging.by_x()[50]["late"], staging.by_x()[50]["lanes"]) == (False, ["confirmed", "incubator"])


def test_a_result_whose_outputs_are_still_being_read_at_the_cutoff_is_not_late(staging, bench):
    def slow_digest(folder):
        pass_the_cap(staging)
        wait_for(staging.signal("STOP_SIGNAL").exists)
        time.sleep(0.2)
        return output_digest(folder)

    staging.monkeypatch.setattr("praxist_pipeline.cohort.scheduler.output_digest", slow_digest)
    staging.peers(lambda lab: attempt(lab, 50))
    body = "x and Path(os.environ['PRAX_OUTPUT'], 'model').touch()"
    bench.advance(staging.task(body=body, synthesis_trigger={"drain_seconds": 0}), 1)

    assert (staging.by_x()[50]["late"], staging.by_x()[50]["lanes"]) == (False, ["confirmed", "incubator"])


def test_one_fast_peer_and_self_reported_ratios_do_not_make_a_quorum(staging, bench):
    async def play(lab):
        for x in range(1, 4):
            await attempt(lab, 10 * lab.peer + x, "scout" if lab.peer else None)
        lab.publish(own_finding(lab, f"claim{lab.peer}"))

    staging.peers(play)
    bench.advance(staging.task(synthesis_trigger={"min_findings": 2, "mature_quorum_fraction": 1}), 1)

    marker = bench.marker(0)
    assert (marker["close_reason"], marker["maturity_outcome"], marker["mature_peers"]) == (
        "peers_finished",
        "insufficient",
        1,
    )


def test_the_stop_signal_ends_a_stalled_peer_and_the_run_waits_for_late_work(staging, bench):
    async def play(lab):
        if lab.peer == 0:
            await attempt(lab, 50)
        try:
            await asyncio.Event().wait()
        finally:
            assert staging.signal("STOP_SIGNAL").exists()

    staging.peers(play)
    trigger = {"max_seconds": 1, "drain_seconds": 0}
    # The evaluation ends only once the generation is committed.
    marker = staging.signal("generation_boundary.json")
    task = staging.task(held=[50], synthesis_trigger=trigger)
    bench.advance(task, 1, wind_up=False)
    assert marker.exists() and staging.by_x()[50]["status"] == "unresolved"

    staging.release(50)
    bench.prax("run", task, "--generations", 1)
    assert (staging.by_x()[50]["status"], staging.by_x()[50]["late"]) == ("ok", True)
    assert staging.started() == [50]


def test_with_the_guard_off_scripts_run_during_a_close_but_experiments_do_not(staging, bench):
    outcomes = []

    async def play(lab):
        await attempt(lab, 1)
        outcomes.append(await lab.scratch(lab.variants.baseline, "echo saved", 60))
        with pytest.raises(Frozen):
            await attempt(lab, 2)

    staging.peers(play)
    guard = {"enabled": False, "close_safe_boundary": "Scripts check for CLOSING_SIGNAL."}
    bench.advance(staging.task(cohort={"peers": 1}, synthesis_trigger={"min_findings": 1}, launch_guard=guard), 1)

    assert [outcome.log_tail.strip() for outcome in outcomes] == ["saved"]
    assert staging.started() == [1]


def test_a_finding_wakes_only_the_peers_that_it_concerns(staging, bench):
    woken = {}

    async def play(lab):
        result = (await attempt(lab, 1 if lab.peer < 2 else 2, "scout")).result
        await eventually(lambda: not lab.admission.running and not lab.admission.queue)
        await asyncio.sleep(0.1)
        if lab.peer == 0:
            lab.publish(own_finding(lab, variant=result.variant))
        else:
            woken[lab.peer] = [event.kind for event in await lab.wait(60 if lab.peer == 1 else 0.5)]

    staging.peers(play)
    bench.advance(staging.task(cohort={"peers": 3}), 1)

    assert woken == {1: ["finding"], 2: ["heartbeat"]}
