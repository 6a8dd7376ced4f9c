"""Running attempts on this machine."""

import asyncio
import contextlib
import os
import time
from collections.abc import Mapping
from pathlib import Path

from praxist_pipeline.evaluation.capacity import local_capacity, memory_cap
from praxist_pipeline.evaluation.isolation import require_isolation
from praxist_pipeline.evaluation.jobs import Capacity, Job, Outcome
from praxist_pipeline.evaluation.outcomes import log_tail, outcome_of
from praxist_pipeline.evaluation.owner import folders, processes
from praxist_pipeline.evaluation.owner.messages import Request
from praxist_pipeline.evaluation.owner.record import DISK_FULL, NO_SPACE, AttemptFiles, Record
from praxist_pipeline.evaluation.plans import Purpose
from praxist_pipeline.evaluation.pools import pool_for
from praxist_pipeline.task.freezing import FrozenTask

POLL_SECONDS = 0.1


class LocalExecutor:
    async def capacity(self, frozen: FrozenTask) -> Capacity:
        return local_capacity(frozen.task)

    async def run(self, job: Job) -> Outcome:
        task, vanished = job.frozen.task, ""
        cap = memory_cap(task, local_capacity(task).slots)
        try:
            if (log := job.files.claim()) is not None:
                vanished = await start(job, log, cap)
        except OSError as error:
            return disk_full(job.frozen, error)
        return await self._outcome(job, vanished)

    async def adopt(self, job: Job) -> Outcome:
        return await self._outcome(job, "")

    async def cancel(self, job: Job) -> None:
        request_cancel(job.files)

    def forget(self, job: Job) -> None:
        forget_attempt(job)

    async def close(self) -> None:
        """Warm processes stay for the next generation. They end when idle, or with this process."""

    async def _outcome(self, job: Job, vanished: str) -> Outcome:
        files = job.files
        try:
            record, summary = await settled(files, vanished)
        except OSError as error:
            return disk_full(job.frozen, error)
        return outcome_of(record, summary, log_tail(files.log), job.frozen, purpose_of(job))


def purpose_of(job: Job) -> Purpose:
    return Purpose.EVALUATE if job.scratch is None else Purpose.SCRATCH


def request_for(job: Job, values: Mapping[str, str] | None = None) -> Request:
    frozen = job.frozen
    if values is None:
        values = {"stage": job.stage, "seed": str(job.seed)} if job.scratch is None else {"scratch": job.scratch}
    return Request(
        folder=job.files.folder,
        token=job.token,
        changes={
            path: (str(frozen.folder.blob(ref.digest).absolute()), ref.executable) if ref else None
            for path, ref in job.changes.items()
        },
        values={"python": str(frozen.locations.interpreter), **values},
        gpus=",".join(job.gpus),
        timeout_seconds=job.timeout_seconds or frozen.task.evaluator.timeout_seconds,
    )


async def start(job: Job, log: int, memory_bytes: int, hidden: tuple[Path, ...] = ()) -> str:
    """Give the claimed attempt to an owner and wait. Returns what is known of why the owner vanished, if it did."""
    try:
        require_isolation(job.frozen.task)
        pool = pool_for(job.frozen, purpose_of(job), memory_bytes, hidden)
    except BaseException:
        os.close(log)
        raise
    return await pool.attempt(request_for(job), log)


def request_cancel(files: AttemptFiles) -> None:
    if not os.path.lexists(files.outcome):
        os.makedirs(files.root, exist_ok=True)
        os.close(os.open(files.cancel, os.O_WRONLY | os.O_CREAT, 0o666))


async def settled(files: AttemptFiles, vanished: str = "") -> tuple[Record, bytes | None]:
    """Wait for the record. If none can come, write one, so that nothing can start the attempt afterwards."""
    while (found := files.read()) is None:
        if (log := files.lock()) is None:
            await asyncio.sleep(POLL_SECONDS)
            continue
        try:
            if files.read() is None:
                processes.kill_marked(files.root)
                for folder in (files.output, files.checkpoint):
                    with contextlib.suppress(FileNotFoundError):
                        folders.make_plain(folder)
                cause = "was lost: its owner process ended without an outcome" + (vanished and f":\n{vanished}")
                files.write(Record("lost", time.time(), time.time(), cause=cause))
        finally:
            os.close(log)
    return found


def forget_attempt(job: Job) -> None:
    files = job.files
    for path in (files.outcome, files.cancel):
        folders.remove(path)
    with contextlib.suppress(FileNotFoundError):
        if not os.path.getsize(files.log):
            os.unlink(files.log)
    with contextlib.suppress(OSError):
        os.rmdir(files.root)
        os.rmdir(files.folder)


def disk_full(frozen: FrozenTask, error: OSError) -> Outcome:
    """Any other error is raised again."""
    if error.errno not in NO_SPACE:
        raise error
    record = Record("disk_full", time.time(), time.time(), cause=DISK_FULL)
    return outcome_of(record, None, "", frozen, Purpose.EVALUATE)
