"""Running attempts on the workers of a Dask cluster.

Each attempt is pinned to one node, which is written down before it is sent. So Dask cannot start it anywhere else,
and any later process knows whom to ask about it.
"""

import asyncio
import contextlib
import logging
import os
import secrets
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from praxist_pipeline.errors import Halt
from praxist_pipeline.evaluation import dask_worker
from praxist_pipeline.evaluation.capacity import GIB
from praxist_pipeline.evaluation.dask_link import GPU_RESOURCE, SURVEY_SECONDS, Link, Unreachable, Worker, extend_log
from praxist_pipeline.evaluation.dask_transfers import bring_back, send_inputs
from praxist_pipeline.evaluation.dask_worker import Order, Report
from praxist_pipeline.evaluation.jobs import Capacity, Job, Outcome
from praxist_pipeline.evaluation.local import (
    POLL_SECONDS,
    LocalExecutor,
    disk_full,
    request_cancel,
)
from praxist_pipeline.evaluation.owner.record import AttemptFiles, Record
from praxist_pipeline.task.freezing import FrozenTask
from praxist_pipeline.task.schema import Task

NODE_GRACE_SECONDS = 30
MAX_FAILED_CALLS = 20

logger = logging.getLogger(__name__)


def slots_of(worker: Worker, task: Task) -> int:
    asked = task.evaluator.resources
    slots = min(worker.threads, max(1, int(worker.threads / asked.cpus)))
    if asked.memory_gb and worker.memory_bytes:
        slots = min(slots, max(1, int(worker.memory_bytes / (asked.memory_gb * GIB))))
    if asked.gpus:
        slots = min(slots, worker.gpus // asked.gpus)
    return min(slots, 1) if task.evaluator.exclusive else slots


class ClusterExecutor:
    def __init__(self, address: str, *, grace_seconds: float = NODE_GRACE_SECONDS) -> None:
        """An attempt is lost once its node has had no worker for `grace_seconds`, while other nodes had."""
        self._address, self._grace_seconds = address, grace_seconds
        self._link: Link | None = None
        self._busy: Counter[str] = Counter()
        """By worker address and by node."""
        self._records = LocalExecutor()
        """Reads outcomes once they are here. It never starts an attempt."""
        self._wakers: dict[str, asyncio.Event] = {}

    @property
    def link(self) -> Link:
        self._link = self._link or Link(self._address)
        return self._link

    async def capacity(self, frozen: FrozenTask) -> Capacity:
        task = frozen.task
        slots = {
            worker.node if task.evaluator.exclusive else worker.address: count
            for worker in await self.link.workers()
            if (count := slots_of(worker, task))
        }
        total = sum(slots.values())
        return Capacity(min(total, task.cohort.parallel_evaluations or total))

    async def run(self, job: Job) -> Outcome:
        return await self._see_through(job, start=True)

    async def adopt(self, job: Job) -> Outcome:
        return await self._see_through(job, start=False)

    async def cancel(self, job: Job) -> None:
        request_cancel(job.files)
        if job.token in self._wakers:
            self._wakers[job.token].set()

    def forget(self, job: Job) -> None:
        _placement(job.files).unlink(missing_ok=True)
        self._records.forget(job)

    async def close(self) -> None:
        link, self._link = self._link, None
        if link:
            await link.close()

    async def _see_through(self, job: Job, *, start: bool) -> Outcome:
        files = job.files
        try:
            log = files.claim() if start else None
            start = log is not None
            while log is None and not os.path.lexists(files.outcome):
                if (log := files.lock()) is None:
                    await asyncio.sleep(POLL_SECONDS)
            if log is not None:
                with open(log, "ab"):
                    self._wakers[job.token] = asyncio.Event()
                    if start:
                        await self._start(job, files)
                    if _placement(files).is_symlink() and files.read() is None:
                        await self._adopt(files)
        except OSError as error:
            return disk_full(job.frozen, error)
        finally:
            self._wakers.pop(job.token, None)
        return await self._records.adopt(job)

    async def _start(self, job: Job, files: AttemptFiles) -> None:
        """Returns without a record if the worker or the scheduler went away after the attempt was sent."""
        name, failures = secrets.token_hex(12), 0
        while not os.path.exists(files.cancel):
            worker = self._least_busy(await self.link.workers(), job.frozen.task)
            if worker is None:
                await asyncio.sleep(POLL_SECONDS)
                continue
            with self._occupying(worker):
                try:
                    order = await self._order(job, files, name, worker)
                    _placement(files).symlink_to(f"{worker.node} {name}")
                    return await self._submit(job, files, order, worker)
                except Unreachable as error:
                    if _placement(files).is_symlink():
                        if not worker.gone.done():
                            logger.warning("Lost touch with the Dask worker at %s (%s).", worker.address, error)
                        return self.link.forget(worker)
                    failures = self._count_failure(worker, error, failures)
        files.write(Record("cancelled", time.time(), time.time(), cause="was cancelled"))

    def _least_busy(self, workers: list[Worker], task: Task) -> Worker | None:
        def load(worker: Worker) -> float:
            slots = slots_of(worker, task)
            return self._busy[worker.node if task.evaluator.exclusive else worker.address] / slots if slots else 1

        worker = min(workers, key=load, default=None)
        return worker if worker and load(worker) < 1 else None

    @contextlib.contextmanager
    def _occupying(self, worker: Worker) -> Iterator[None]:
        self._busy.update((worker.address, worker.node))
        try:
            yield
        finally:
            self._busy.subtract((worker.address, worker.node))

    def _count_failure(self, worker: Worker, error: Unreachable, failures: int) -> int:
        self.link.forget(worker)
        if failures >= MAX_FAILED_CALLS:
            raise Halt(f"Calls to the Dask worker at {worker.address} keep failing: {error}")
        return failures + 1

    async def _order(self, job: Job, files: AttemptFiles, name: str, worker: Worker) -> Order:
        installation, small_files = await send_inputs(worker, job, files, name)
        task = job.frozen.task
        return Order(
            name=name,
            node=worker.node,
            installation=installation,
            changes=dict(job.changes),
            small_files=small_files,
            stage=job.stage,
            seed=job.seed,
            scratch=job.scratch,
            timeout_seconds=job.timeout_seconds,
            slots=slots_of(worker, task),
            memory_bytes=worker.memory_bytes,
        )

    async def _submit(self, job: Job, files: AttemptFiles, order: Order, worker: Worker) -> None:
        gpus = job.frozen.task.evaluator.resources.gpus
        ended = asyncio.ensure_future(worker.submit(order, {GPU_RESOURCE: gpus} if gpus else None))
        waker = self._wakers[job.token]
        ended.add_done_callback(lambda _: waker.set())
        worker.logs[order.name] = files.log
        try:
            await waker.wait()
            if not ended.done():  # cancelled; adopting it passes that on
                return
            report = ended.result()
        finally:
            del worker.logs[order.name]
            ended.cancel()
        extend_log(files.log, 0, report.log)
        if report.record:
            await bring_back(worker, order.name, files, report)
            worker.finished[order.name] = False

    async def _adopt(self, files: AttemptFiles) -> None:
        node, name = os.readlink(_placement(files)).split()
        failures = 0
        while worker := await self._worker_of(node, files):
            with self._occupying(worker):
                try:
                    report = Report(b"")
                    while report.record is None:
                        offset, cancel = os.path.getsize(files.log), os.path.exists(files.cancel)
                        report = await worker.call(dask_worker.follow, name, offset, adopt=True, cancel=cancel)
                        extend_log(files.log, offset, report.log)
                        failures = 0 if report.record is None else failures
                    await bring_back(worker, name, files, report)
                    worker.finished[name] = True
                    return
                except Unreachable as error:
                    failures = self._count_failure(worker, error, failures)
        ending = "cancelled" if os.path.exists(files.cancel) else "lost"
        files.write(Record(ending, time.time(), time.time(), cause=f"was {ending}: its Dask worker is gone"))

    async def _worker_of(self, node: str, files: AttemptFiles) -> Worker | None:
        waited = 0.0
        while True:
            workers = await self.link.workers()
            if there := [worker for worker in workers if worker.node == node]:
                return min(there, key=lambda worker: self._busy[worker.address])
            if waited >= self._grace_seconds or os.path.exists(files.cancel):
                return None
            await asyncio.sleep(SURVEY_SECONDS)
            # With no worker at all, nothing would be gained by giving up.
            waited = waited + SURVEY_SECONDS if workers else 0


def _placement(files: AttemptFiles) -> Path:
    """A link whose text is the node and the attempt's name there."""
    return Path(files.root, "placed")
