import asyncio
import os
import random
import shutil
import signal

import pytest

from benchmarks.dask_cluster import DaskCluster
from praxist_pipeline.errors import Halt
from praxist_pipeline.evaluation.cluster import ClusterExecutor
from praxist_pipeline.evaluation.executors import executor_for
from praxist_pipeline.evaluation.jobs import Ending
from praxist_pipeline.evaluation.local import LocalExecutor
from tests.evaluation.tasks import FUNCTION, found, frozen_task, job_for, stored, wait_until

HELD = """
import time
(checkpoint / "step").write_text("1")
Path(os.environ["GATE"], f"started-{os.getpid()}").touch()
print("started")
while not os.path.exists(os.environ["GATE"] + "/open"):
    time.sleep(0.02)
found = os.environ["CUDA_VISIBLE_DEVICES"]
"""


@pytest.fixture(scope="module")
def steady(tmp_path_factory):
    with DaskCluster(tmp_path_factory.mktemp("dask")) as cluster:
        cluster.scheduler()
        cluster.worker(4, "--resources", "GPU=2", CUDA_VISIBLE_DEVICES="5,7", WHERE="on the worker")
        yield cluster


@pytest.fixture
def cluster(tmp_path):
    with DaskCluster(tmp_path / "dask") as cluster:
        yield cluster


def gated_task(root, cluster, **evaluator):
    (root / "gate").mkdir()
    evaluator = {**FUNCTION, "env": [f"GATE={root}/gate"], **evaluator}
    return frozen_task(root, evaluator, cluster={"dask": cluster.address}, isolation={"write": [f"{root}/gate"]})


def on(cluster, story, **options):
    async def told():
        executor = ClusterExecutor(cluster.address, **options)
        try:
            return await story(executor)
        finally:
            await executor.close()

    return asyncio.run(told())


async def until(condition):
    return await asyncio.to_thread(wait_until, condition)


async def slots_become(executor, frozen, slots):
    async with asyncio.timeout(120):
        while (await executor.capacity(frozen)).slots != slots:
            await asyncio.sleep(0.05)


def started(root):
    return len(list(root.glob("gate/started-*")))


def test_files_travel_to_the_worker_and_back(steady, tmp_path, monkeypatch):
    monkeypatch.setenv("WHERE", "here")
    monkeypatch.setenv("ONLY_HERE", "sent")
    files = {"data/rows": "rows", "baseline/base.txt": "base", "notes.txt": "notes"}
    evaluator = {**FUNCTION, "env": ["WHERE", "ONLY_HERE"]}
    frozen = frozen_task(tmp_path, evaluator, files, data=["data"], cluster={"dask": steady.address})
    first = "(checkpoint / 'READY').write_text('step 1'); (output / 'half').touch(); sys.exit(75)"
    second = """
        import random
        print("done")
        (output / "model").write_bytes(random.Random(0).randbytes(9 << 20))
        paths = ["data/rows", "notes.txt", variant / "base.txt", checkpoint / "READY"]
        found = [Path(path).read_text() for path in paths] + [os.environ["WHERE"], os.environ["ONLY_HERE"]]
        found += [(variant / "large").stat().st_size, str(variant)]
    """
    jobs = [
        job_for(frozen, code, changes={"large": stored(frozen, "x" * (9 << 20))}, result="r")
        for code in (first, second)
    ]

    async def story(executor):
        return [await executor.run(job) for job in jobs]

    retry, outcome = on(steady, story)

    assert isinstance(executor_for(frozen.task), ClusterExecutor)
    assert (retry.exit_status, retry.checkpoint_ready, outcome.log_tail) == (75, True, "done\n")
    assert found(outcome)[:-1] == ["rows", "notes", "base", "step 1", "on the worker", "sent", 9 << 20]
    assert found(outcome)[-1].startswith(str(steady.folder))
    assert os.listdir(jobs[1].folder / "output") == ["model"]
    assert (jobs[1].folder / "output/model").read_bytes() == random.Random(0).randbytes(9 << 20)
    wait_until(lambda: not list(steady.folder.glob("*/*/attempts/*/output/model")))


def test_worker_supervises_and_isolates(steady, tmp_path):
    frozen = frozen_task(tmp_path, isolation={"read": [str(tmp_path)]})
    jobs = (
        job_for(frozen, "while True: pass", timeout_seconds=0.2),
        job_for(frozen, f"open('{frozen.folder.task}/task.yaml')"),
    )

    async def story(executor):
        return await asyncio.gather(*map(executor.run, jobs))

    endless, prying = on(steady, story)

    assert endless.ending is Ending.TIMEOUT and "PermissionError" in prying.error


def test_missing_data_on_the_worker_halts_instead_of_failing_the_variant(steady, tmp_path):
    frozen = frozen_task(tmp_path, files={"data/rows": "rows"}, data=["data"])
    shutil.rmtree(tmp_path / "task/data")

    with pytest.raises(Halt, match=r"has no .*/task/data"):
        on(steady, lambda executor: executor.run(job_for(frozen)))


def test_each_evaluation_gets_its_own_gpu_its_log_arrives_live_and_it_can_be_cancelled(steady, tmp_path):
    frozen = gated_task(tmp_path, steady, resources={"gpus": 1})
    cancelled, *jobs = [job_for(frozen, HELD) for _ in range(3)]
    log = cancelled.folder / cancelled.token / "log"

    async def story(executor):
        await slots_become(executor, frozen, 2)
        running = [asyncio.create_task(executor.run(job)) for job in (cancelled, *jobs)]
        await until(lambda: log.exists() and log.read_text() == "started\n")
        await executor.cancel(cancelled)
        await running[0]
        await until(lambda: started(tmp_path) == 3)
        (tmp_path / "gate/open").touch()
        return await asyncio.gather(*running)

    first, *others = on(steady, story)

    assert first.ending is Ending.CANCELLED and (cancelled.folder / "checkpoint/step").exists()
    assert sorted(map(found, others)) == ["5", "7"]


def test_attempt_survives_its_orchestrator_its_worker_and_the_scheduler_and_runs_once(cluster, tmp_path):
    frozen = gated_task(tmp_path, cluster)
    job, unsent = job_for(frozen, HELD), job_for(frozen, HELD)

    async def first_orchestrator(executor):
        assert (await executor.capacity(frozen)).slots == 0
        running = asyncio.create_task(executor.run(job))
        processes = cluster.scheduler(), cluster.worker(2)
        await until(lambda: started(tmp_path))
        running.cancel()
        return processes

    async def second_orchestrator(executor):
        adopted = asyncio.create_task(executor.adopt(job))
        await slots_become(executor, frozen, 2)
        for process in processes:
            cluster.kill(process)
        await slots_become(executor, frozen, 0)
        (tmp_path / "gate/open").touch()
        cluster.scheduler(), cluster.worker(1)
        return await adopted, await executor.run(job), await executor.adopt(unsent)

    processes = on(cluster, first_orchestrator)
    outcome, again, never = on(cluster, second_orchestrator)

    assert (outcome.error, outcome.log_tail) == (None, "started\n") and again == outcome
    assert (job.folder / "checkpoint/step").exists() and never.ending is Ending.LOST
    assert asyncio.run(LocalExecutor().adopt(job)) == outcome


def test_attempt_on_a_node_that_stays_away_is_lost_and_not_run_elsewhere(steady, tmp_path):
    frozen = gated_task(tmp_path, steady)
    job = job_for(frozen, HELD)

    async def story(executor):
        doomed = steady.worker(4, node="b")
        await slots_become(executor, frozen, 8)
        running = [asyncio.create_task(executor.run(each)) for each in (job, job_for(frozen, HELD))]
        await until(lambda: started(tmp_path) == 2)
        steady.kill(doomed)
        (tmp_path / "gate/open").touch()
        return await asyncio.gather(*running)

    outcomes = on(steady, story, grace_seconds=0.5)

    assert started(tmp_path) == 2
    assert sorted(outcome.ending for outcome in outcomes) == [Ending.EXITED, Ending.LOST]


COUNTED = """
import json, os, time

def evaluate(variant, stage, seed):
    p = json.loads((variant / "params.json").read_text())
    with open(os.environ["TALLY"] + "/runs", "a") as tally:
        tally.write(f"{seed}\\n")
    time.sleep(float(os.environ["NAP"]))
    return {"metrics": {"score": -((p["x"] - 3) ** 2) - (p["y"] + 1) ** 2 + seed % 7 / 100}}
"""


def counted_task(bench, name, nap, **settings):
    tally = bench.folder / f"{name}-tally"
    evaluator = {**FUNCTION, "env": [f"TALLY={tally}", f"NAP={nap}"]}
    task = bench.task(COUNTED, name=name, evaluator=evaluator, isolation={"write": [str(tally)]}, **settings)
    return task, lambda: (tally / "runs").read_text().split() if (tally / "runs").exists() else []


def measured(bench, name):
    fields = ("generation", "peer", "variant", "stage", "seed", "status", "metrics")
    return sorted(str([row[field] for field in fields]) for row in bench.results(name))


def test_research_on_the_cluster_has_the_results_of_a_local_one(steady, bench):
    bench.advance(counted_task(bench, "here", 0)[0], 2, seed=1)
    bench.advance(counted_task(bench, "there", 0, cluster={"dask": steady.address})[0], 2, seed=1)

    assert measured(bench, "there") == measured(bench, "here") and len(measured(bench, "here")) > 10
    assert not (bench.research("there").folder.work.exists() and os.listdir(bench.research("there").folder.work))


def test_run_without_a_worker_says_that_it_waits_and_evaluates_nothing_here(cluster, bench):
    task, runs = counted_task(bench, "there", 0, cluster={"dask": cluster.address})
    cluster.scheduler()
    run = bench.start_prax("run", task, "--generations", 1)

    assert any(f"Waiting for a worker at {cluster.address}" in line for line in run.stderr)
    assert runs() == []
    cluster.worker(2)
    assert run.wait() == 0 and len(runs()) == len(measured(bench, "there")) > 1


@pytest.mark.soak
@pytest.mark.parametrize("victim", ["worker", "scheduler", "orchestrator"])
def test_killing_loses_nothing_and_counts_nothing_twice(cluster, bench, victim):
    bench.advance(counted_task(bench, "here", 0)[0], 3, seed=1)
    task, runs = counted_task(bench, "there", 0.5, cluster={"dask": cluster.address})
    scheduler, worker = cluster.scheduler(), cluster.worker(2)
    command = ("run", task, "--generations", 3, "--seed", 1)
    orchestrator = bench.start("prax", *command)

    for count in (3, 9):
        wait_until(lambda count=count: len(runs()) >= count)
        if victim == "orchestrator":
            os.killpg(orchestrator.pid, signal.SIGKILL)
            orchestrator.wait()
            orchestrator = bench.start("prax", *command)
            continue
        if victim == "scheduler":
            cluster.kill(scheduler)
            scheduler = cluster.scheduler()
        cluster.kill(worker)  # one that has lost its scheduler ends anyway
        worker = cluster.worker(2)
    _, progress = orchestrator.communicate()

    assert orchestrator.returncode == 0 and "Traceback" not in progress, progress
    assert measured(bench, "there") == measured(bench, "here")
    assert len(runs()) == len(set(runs())) == len(measured(bench, "there"))
