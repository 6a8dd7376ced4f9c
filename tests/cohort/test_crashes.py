"""SIGKILL, at chosen and at random moments, must leave no trace in the results."""

import json
import random
import signal
import time
from collections import Counter

import psutil
import pytest

from praxist_pipeline.assets.stages import STAGES
from praxist_pipeline.missions.ledger import spent
from praxist_pipeline.reports.tables import findings
from praxist_pipeline.reports.verification import verify
from praxist_pipeline.resources.instance import open_instance
from tests.cohort.staging import Staging
from tests.evaluation.tasks import gone
from tests.workbench import Workbench, wait_for

GENERATIONS = 2
TIMING = {"seconds", "started_at", "finished_at"}

# After a stage's writes and before its receipt, in the first generation and in the second.
AT_EVERY_STAGE = [
    pytest.param(
        "praxist_pipeline.assets.stage",
        "_receipt_for",
        "before",
        nth,
        id=f"{name}-{generation}",
        marks=pytest.mark.soak,
    )
    for generation in range(GENERATIONS)
    for nth, name in enumerate(STAGES, generation * len(STAGES) + 1)
]
AT_THE_SEAMS = [
    pytest.param(
        "praxist_pipeline.store.markers", "write_atomically", "before", 1, id="marker stored but not published"
    ),
    pytest.param("praxist_pipeline.cohort.scheduler", "record_attempt", "before", 4, id="outcome not recorded"),
    *(
        pytest.param(*seam, id=" ".join(map(str, seam[1:])), marks=pytest.mark.soak)
        for seam in [
            ("praxist_pipeline.cohort.scheduler:Scheduler", "_follow", "before", 1),
            ("praxist_pipeline.cohort.scheduler:Scheduler", "_follow", "before", 5),
            ("praxist_pipeline.cohort.scheduler", "record_attempt", "after", 6),
            ("praxist_pipeline.cohort.scheduler", "record_attempt", "before", 16),
            ("praxist_pipeline.cohort.closing", "_signal", "before", 1),
            ("praxist_pipeline.cohort.closing", "_signal", "after", 2),
            ("praxist_pipeline.missions.researches", "_freeze", "after", 1),
        ]
    ),
]


def crash_task(staging):
    body = "time.sleep(0.03 + x % 5 / 50); x += seed % 1000 / 100"
    settings = {"confirmation": {"repeats": 2}, "replication": {"share": 0.2}, "gems": {"enabled": True, "every": 1}}
    return staging.task(body=body, evaluator={"timeout_seconds": 120}, **settings)


def record(bench):
    research = bench.research()
    return [{key: value for key, value in row.items() if key not in TIMING} for row in bench.results()], findings(
        research
    )


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    bench = Workbench(tmp_path_factory.mktemp("unbroken"))
    bench.advance(crash_task(Staging(bench, None)), GENERATIONS)
    yield record(bench)
    bench.close()


def assert_resumes_as_if_unbroken(staging, task, unbroken):
    bench = staging.bench
    research = bench.advance(task, GENERATIONS)
    rows = bench.results()

    assert record(bench) == unbroken
    assert Counter(what for what, *_ in staging.log()) == {"start": len(rows), "end": len(rows)}
    assert spent(research).evaluator_ms == sum(round(row["seconds"] * 1000) for row in rows)
    assert verify(research).problems == ()
    assert not [
        pid for _, _, _, pid, _ in staging.log() if psutil.pid_exists(pid) and psutil.Process(pid).status() != "zombie"
    ]


@pytest.mark.parametrize(("place", "name", "when", "nth"), [*AT_THE_SEAMS, *AT_EVERY_STAGE])
def test_a_kill_at_a_chosen_step_changes_nothing(staging, unbroken, place, name, when, nth):
    task = crash_task(staging)
    run = staging.bench.start_prax("run", task, "--generations", GENERATIONS, kill_at=(place, name, when, nth))
    run.wait()

    assert run.returncode == -signal.SIGKILL
    assert_resumes_as_if_unbroken(staging, task, unbroken)


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(2, 100))])
def test_a_kill_at_a_random_moment_changes_nothing(staging, unbroken, seed):
    task, chance = crash_task(staging), random.Random(seed)
    # Counted in evaluations, so that the moments cover the whole run on a machine of any speed.
    lines, delay = chance.randrange(2 * len(unbroken[0]) - 2), chance.choice([0, 0.05, 0.6]) * chance.random()
    run = staging.bench.start_prax("run", task, "--generations", GENERATIONS)
    wait_for(lambda: len(staging.log()) > lines)
    time.sleep(delay)
    run.kill()
    run.wait()

    assert_resumes_as_if_unbroken(staging, task, unbroken)


def test_a_second_run_names_the_owner_and_after_its_death_adopts_its_evaluations_in_their_slots(
    staging, bench, monkeypatch
):
    task = staging.task(held=["all"], cohort={"peers": 3, "experiments_per_peer": 1, "parallel_evaluations": 2})
    first = bench.start_prax("run", task, "--generations", 1)
    wait_for(lambda: len(staging.started()) == 2)

    assert f"prax run (process {first.pid}" in bench.prax("run", task, "--generations", 1, exits=1).stderr
    first.kill()
    first.wait()
    seconds_before = bench.research().generation(0).active_seconds
    time.sleep(0.5)
    resumed_at, second = time.monotonic(), bench.start_prax("run", task, "--generations", 1)
    active_seconds = wait_for(lambda: (now := bench.research().generation(0).active_seconds) > seconds_before and now)
    assert active_seconds - seconds_before <= time.monotonic() - resumed_at, "downtime counted toward the cap"
    assert len(staging.started()) == 2

    staging.release("everything")
    assert second.wait() == 0
    assert len(staging.started()) == len(set(staging.started())) == 3
    monkeypatch.setenv("DAGSTER_HOME", str(bench.home / "dagster"))
    with open_instance(bench.home, None) as instance:
        assert [run.status.value for run in instance.get_runs()] == ["SUCCESS", "FAILURE"]


def test_an_evaluation_and_its_detached_child_end_at_their_timeout_with_the_orchestrator_dead(staging, bench):
    hang = "log('child') if x and not os.fork() and not os.setsid() else None; x and time.sleep(600)"
    task = staging.task(body=hang, evaluator={"timeout_seconds": 2}, cohort={"peers": 1, "experiments_per_peer": 1})
    kill_at = "praxist_pipeline.evaluation.pools:OwnerPool", "_send", "after", 2
    assert bench.start_prax("run", task, "--generations", 1, kill_at=kill_at).wait() == -signal.SIGKILL

    wait_for(lambda: len(pids := {pid for _, x, _, pid, _ in staging.log() if x}) == 2 and all(map(gone, pids)))
    bench.advance(task, 1)
    assert [row["status"] for row in bench.results()] == ["ok", "timeout"] and len(staging.started()) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_an_interrupt_cancels_attempts_keeps_checkpoints_and_uses_no_retry(staging, bench, number):
    task = staging.task(held=["all"], cohort={"peers": 1, "experiments_per_peer": 1}, evaluator={"max_retries": 0})
    run = bench.start_prax("run", task, "--generations", 1)
    wait_for(staging.started)
    run.send_signal(number)
    _, stderr = run.communicate()

    research, (_, cancelled) = bench.research(), bench.results()
    assert run.returncode == 130 and "Traceback" not in stderr and "resume" in stderr
    assert len(staging.started()) == 1 and not psutil.pid_exists(staging.log()[-1][3])
    assert (research.committed(), cancelled["status"]) == (0, "unresolved")
    assert (research.folder.result(cancelled["id"]) / "checkpoint" / "progress").exists()

    staging.release("everything")
    bench.advance(task, 1)
    assert [(row["status"], row["attempts"]) for row in bench.results()] == [("ok", 1)] * 2


def test_stop_closes_in_order_commits_and_ends_the_run(staging, bench):
    task = staging.task(held=["all"], cohort={"peers": 2, "parallel_evaluations": 1})
    run = bench.start_prax("run", task)
    wait_for(staging.started)
    stop = bench.start_prax("stop", "t")
    wait_for(staging.signal("CLOSING_SIGNAL").exists)
    staging.release("everything")

    assert (stop.wait(), run.wait()) == (0, 0)
    assert (bench.research().committed(), bench.marker(0)["close_reason"]) == (1, "stopped")
    assert len(staging.started()) == 1 and {row["status"] for row in bench.results()} == {"ok"}
    assert json.loads(staging.signal("STOP_SIGNAL").read_text())["reason"] == "stopped"
    assert bench.advance(task, 2).generation(1).close_reason == "peers_finished"
