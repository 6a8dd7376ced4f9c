import asyncio
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from praxist_pipeline.evaluation.jobs import Ending, Job
from praxist_pipeline.evaluation.local import LocalExecutor
from praxist_pipeline.evaluation.pools import close_pools
from praxist_pipeline.home import ResearchFolder
from praxist_pipeline.task.freezing import FrozenTask
from tests.evaluation.tasks import COMMAND, FUNCTION, evaluate, found, frozen_task, gone, job_for, run, wait_until

DETACH = """
import subprocess, time
child = subprocess.Popen(["sleep", "600"], start_new_session=True)
(output / "draft").write_text(f"{os.getppid()} {os.getpid()} {child.pid}")
(output / "draft").rename(output / "pids")
"""
WAIT_FOR_GO = DETACH + 'while not (checkpoint / "go").exists(): time.sleep(0.01)\nfound = "went"\n'


def pids_of(job):
    """The owner, the evaluation and its detached child."""
    wait_until((job.folder / "output" / "pids").exists)
    return [int(word) for word in (job.folder / "output" / "pids").read_text().split()]


def adopt(job):
    return asyncio.run(LocalExecutor().adopt(job))


def while_running(job, action):
    async def both():
        running = asyncio.create_task(LocalExecutor().run(job))
        await action(await asyncio.to_thread(pids_of, job))
        return await running

    return asyncio.run(both())


@pytest.mark.parametrize("evaluator", [FUNCTION, COMMAND])
def test_evaluator_gets_its_variant_stage_and_seed(tmp_path, evaluator):
    frozen = frozen_task(tmp_path / "caf\N{LATIN SMALL LETTER E WITH ACUTE} {seed} x", evaluator)

    outcome = evaluate(frozen, "found = [stage, seed]; print('\N{EURO SIGN}')", stage="scout", seed=7)

    assert found(outcome) == ["scout", 7]
    assert (outcome.ending, outcome.exit_status, outcome.log_tail) == (Ending.EXITED, 0, "\N{EURO SIGN}\n")


@pytest.mark.parametrize(
    ("code", "ending", "status", "cause"),
    [
        ("while True: pass", Ending.TIMEOUT, None, "time limit of 0.3 s"),
        ("os.kill(os.getpid(), 19)", Ending.TIMEOUT, None, "time limit"),
        ("import ctypes; ctypes.string_at(0)", Ending.EXITED, -11, "SIGSEGV"),
        ("raise ValueError('bad shape')", Ending.EXITED, 1, "ValueError: bad shape"),
        ("sys.exit(75)", Ending.EXITED, 75, "status 75"),
        ("os._exit(0)", Ending.EXITED, 0, "summary was not written"),
        ("summary.symlink_to(Path.cwd() / 'task.yaml'); os._exit(0)", Ending.EXITED, 0, "summary is a link"),
        ("os.mkfifo(summary); os._exit(0)", Ending.EXITED, 0, "summary is a FIFO"),
        ("summary.touch(); os.truncate(summary, 1 << 34); os._exit(0)", Ending.EXITED, 0, "limit of 4 MiB"),
        ("for _ in range(1024): os.write(1, bytes(1 << 20))", Ending.LIMIT, None, "limit of 512 MiB"),
        ("print('No space left on device'); sys.exit(1)", Ending.EXITED, 1, "status 1"),
        ("for _ in range(1200): os.mkdir('deep'); os.chdir('deep')\nos._exit(1)", Ending.EXITED, 1, "status 1"),
    ],
)
def test_bad_evaluation_costs_one_experiment_and_names_its_cause(tmp_path, code, ending, status, cause):
    frozen = frozen_task(tmp_path)
    job = job_for(frozen, code, timeout_seconds=0.3 if ending is Ending.TIMEOUT else None)

    outcome = run(job)

    assert (outcome.ending, outcome.exit_status, outcome.summary) == (ending, status, None)
    assert cause in outcome.error
    assert (job.folder / job.token / "log").stat().st_size < 17 << 20
    assert found(evaluate(frozen, "found = 'next'")) == "next"


def test_long_output_keeps_its_start_and_its_end(tmp_path):
    job = job_for(frozen_task(tmp_path), "print('first'); print('x' * (20 << 20)); print('last')")

    assert run(job).error is None
    log = (job.folder / job.token / "log").read_bytes()
    assert log.startswith(b"first\n") and log.endswith(b"last\n") and b"is left out" in log and len(log) < 17 << 20


def test_memory_cap_counts_the_whole_tree_but_not_reserved_addresses(tmp_path):
    frozen = frozen_task(tmp_path, {**FUNCTION, "resources": {"memory_gb": 0.1}})
    hogs = "import time; os.fork(); os.fork(); held = b'x' * (40 << 20); time.sleep(600)"
    reserves = "import mmap, time; held = mmap.mmap(-1, 4 << 30, mmap.MAP_PRIVATE); time.sleep(0.2); found = 'fine'"

    outcome = evaluate(frozen, hogs)

    assert outcome.ending is Ending.LIMIT and "evaluator.resources.memory_gb" in outcome.error
    assert found(evaluate(frozen, reserves)) == "fine"


def test_detached_child_ends_with_the_evaluation(tmp_path):
    job = job_for(frozen_task(tmp_path), DETACH)

    assert run(job).error is None
    assert gone(pids_of(job)[2])


def test_log_can_be_followed_and_cancelling_keeps_the_checkpoint(tmp_path):
    job = job_for(frozen_task(tmp_path), "(checkpoint / 'step').write_text('3'); print('so far')" + WAIT_FOR_GO)

    async def cancel(_):
        await asyncio.to_thread(wait_until, lambda: (job.folder / job.token / "log").read_text() == "so far\n")
        await LocalExecutor().cancel(job)

    assert while_running(job, cancel).ending is Ending.CANCELLED
    assert (job.folder / "checkpoint" / "step").read_text() == "3"
    assert all(map(gone, pids_of(job)[1:]))


@pytest.mark.parametrize("launcher_too", [False, True])
def test_evaluation_does_not_outlive_a_killed_owner(tmp_path, launcher_too):
    frozen = frozen_task(tmp_path)
    job = job_for(frozen, WAIT_FOR_GO)

    async def kill(pids):
        for pid in (psutil.Process(pids[0]).ppid(), pids[0])[not launcher_too :]:
            os.kill(pid, signal.SIGKILL)

    assert while_running(job, kill).ending is Ending.LOST
    wait_until(lambda: all(map(gone, pids_of(job))))
    assert found(evaluate(frozen, "found = 'next'")) == "next"


def test_evaluation_outlives_a_killed_orchestrator_and_is_adopted(tmp_path):
    start = f"""
import pathlib, pickle
from tests.evaluation.tasks import *
job = job_for(frozen_task(pathlib.Path({str(tmp_path)!r})), {WAIT_FOR_GO!r})
print(pickle.dumps(job).hex(), flush=True)
run(job)
"""
    with subprocess.Popen(
        [sys.executable, "-c", start], stdout=subprocess.PIPE, start_new_session=True
    ) as orchestrator:
        job = pickle.loads(bytes.fromhex(orchestrator.stdout.readline().decode()))
        owner = pids_of(job)[0]
        launcher = psutil.Process(owner).ppid()
        os.killpg(orchestrator.pid, signal.SIGKILL)
    shutil.copytree(tmp_path / "home", tmp_path / "copy", symlinks=True)
    folder = ResearchFolder.of(tmp_path / "copy", "t")
    copied = FrozenTask(job.frozen.task, folder, job.frozen.locations, job.frozen.fingerprint)

    assert adopt(Job(job.token, copied, job.changes, folder.result(job.folder.name))).ending is Ending.LOST
    (job.folder / "checkpoint" / "go").touch()
    assert found(adopt(job)) == "went"
    wait_until(lambda: gone(owner) and gone(launcher))
    assert not list(job.frozen.folder.work.iterdir())


def test_attempt_declared_lost_or_cancelled_never_runs_afterwards(tmp_path):
    frozen = frozen_task(tmp_path)
    lost, cancelled = (job_for(frozen, "print('ran')") for _ in range(2))

    assert adopt(lost).ending is Ending.LOST
    asyncio.run(LocalExecutor().cancel(cancelled))

    assert [(outcome.ending, outcome.log_tail) for outcome in (run(lost), run(cancelled))] == [
        (Ending.LOST, ""),
        (Ending.CANCELLED, ""),
    ]


def test_start_that_was_still_in_flight_is_adopted_and_runs_once(tmp_path):
    job = job_for(frozen_task(tmp_path), "print('ran')")

    async def abandon():
        starting = asyncio.create_task(LocalExecutor().run(job))
        await asyncio.sleep(0)
        starting.cancel()
        close_pools()
        return await LocalExecutor().adopt(job)

    assert asyncio.run(abandon()).log_tail == "ran\n"
    assert run(job).log_tail == "ran\n"


def test_checkpoint_survives_output_does_not_and_ready_is_per_attempt(tmp_path):
    frozen = frozen_task(tmp_path)
    first = "(output / 'half').touch(); (checkpoint / 'READY').touch(); sys.exit(1)"

    assert evaluate(frozen, first, result="r").checkpoint_ready
    second = evaluate(frozen, "found = [os.listdir(output), os.listdir(checkpoint)]", result="r")

    assert found(second) == [[], ["READY"]] and not second.checkpoint_ready


def test_kept_folders_hold_no_way_out(tmp_path):
    code = """
        (output / "model").write_text("weights")
        (output / "best").symlink_to(output / "model")
        (output / "key").symlink_to("/etc/passwd")
        (output / "loop").symlink_to(".")
        os.mkfifo(checkpoint / "READY")
    """
    job = job_for(frozen_task(tmp_path), code)

    outcome = run(job)

    assert sorted(os.listdir(job.folder / "output")) == ["best", "model"]
    assert os.readlink(job.folder / "output" / "best") == "model"
    assert not (job.folder / "checkpoint").exists() and not outcome.checkpoint_ready
    assert "removed from output" in outcome.log_tail


def test_forgetting_leaves_only_what_the_evaluation_wrote(tmp_path):
    frozen = frozen_task(tmp_path)
    quiet, loud = job_for(frozen), job_for(frozen, "print('hello'); (output / 'model').touch()")
    for job in (quiet, loud):
        run(job)
        LocalExecutor().forget(job)

    assert not quiet.folder.exists()
    left = {path.relative_to(loud.folder).as_posix() for path in loud.folder.rglob("*")}
    assert left == {"output", "output/model", loud.token, f"{loud.token}/log"}


def on_a_small_disk(folder, size, script):
    """What the script prints, as JSON."""
    mount = f'mount -t tmpfs -o size={size} none "{folder}"'
    if not shutil.which("unshare") or subprocess.run(["unshare", "-Urm", "sh", "-c", mount], check=False).returncode:
        pytest.skip("needs a user namespace, for a small disk")
    command = ["unshare", "-Urm", "sh", "-c", f'{mount} && exec "$@"', "-", sys.executable, "-c", script]
    return json.loads(subprocess.check_output(command))


@pytest.mark.soak
@pytest.mark.skipif(psutil.virtual_memory().available < 16 << 30, reason="needs room for a large tmpfs")
def test_variant_that_fills_a_roomy_disk_costs_one_experiment(tmp_path):
    script = f"""
import json, pathlib
from tests.evaluation.tasks import *
frozen = frozen_task(pathlib.Path({str(tmp_path)!r}))
hog = evaluate(frozen, "log = open(output / 'log', 'wb')\\nwhile True: log.write(bytes(1 << 20))")
print(json.dumps([hog.ending, found(evaluate(frozen, "found = 'next'"))]))
"""

    assert on_a_small_disk(tmp_path, "11g", script) == ["limit", "next"]


def test_full_disk_is_no_failure_of_the_variant(tmp_path):
    script = f"""
import contextlib, json, pathlib
from tests.evaluation.tasks import *
root = pathlib.Path({str(tmp_path)!r})
frozen = frozen_task(root)
codes = ["found = 1", "(output / 'model').write_bytes(bytes(1 << 20))", "print('x' * 100000)", "found = 1", "found = 2"]
first, *squeezed, last = [job_for(frozen, code) for code in codes]
endings = [run(first).ending]
with contextlib.suppress(OSError), open(root / "filler", "wb", buffering=0) as filler:
    while True: filler.write(bytes(4096))
endings += [run(job).ending for job in squeezed] + [asyncio.run(LocalExecutor().adopt(squeezed[0])).ending]
(root / "filler").unlink()
print(json.dumps([*endings, found(run(last))]))
"""

    assert on_a_small_disk(tmp_path, "4m", script) == ["exited", *["disk_full"] * 4, 2]
