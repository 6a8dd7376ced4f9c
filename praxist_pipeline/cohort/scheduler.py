"""The central scheduler: the one place where work is admitted to a slot."""

import asyncio
import secrets
import shutil
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from praxist_pipeline.cohort.attempts import record_attempt
from praxist_pipeline.cohort.budget import SearchBudget
from praxist_pipeline.cohort.work import Author, Work, payer_for, unfinished_work, work_for
from praxist_pipeline.errors import DiskFull, PraxError
from praxist_pipeline.evaluation.jobs import Capacity, Ending, Executor, Job, Outcome
from praxist_pipeline.evaluation.parcels import filled
from praxist_pipeline.evidence.maturity import Evidence, assess
from praxist_pipeline.evidence.results import Kind, Result, Status
from praxist_pipeline.missions.ledger import Payer, fund_left
from praxist_pipeline.peers.lab import Frozen
from praxist_pipeline.store.evidence import HAS_ARRIVED, NOT_CONFIRMATION, RESULT, read_evidence
from praxist_pipeline.store.journal import Journal
from praxist_pipeline.store.outputs import output_digest
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.base import now
from praxist_pipeline.store.tables.money import FundRow
from praxist_pipeline.store.variants import Variants, save_variant
from praxist_pipeline.task.freezing import FrozenTask
from praxist_pipeline.task.variants import Variant

# An evaluation that takes its owner down this many times in a row is the likely cause.
MAX_LOST_ATTEMPTS = 4
HEAD_START_SECONDS = 0.005


class Scheduler:
    def __init__(self, research: Research, frozen: FrozenTask, executor: Executor, generation: int) -> None:
        self.research, self.frozen, self.task = research, frozen, frozen.task
        self.variants = Variants(research, frozen.task)
        self.generation = generation
        """The newest generation whose unfinished work it takes up."""
        self.capacity = Capacity(0)
        self.running: dict[Work, Job] = {}
        self.queue: list[Work] = []
        self.changed = asyncio.Event()
        self.budget: SearchBudget | None = None
        self.on_result: Callable[[Evidence], None] = lambda evidence: None
        self.on_budget_spent: Callable[[], None] = lambda: None
        self.lacks_mature_work: Callable[[Author], bool] = lambda author: False
        self.has_added_tracks = False
        self._executor = executor
        self._results_by_variant: dict[str | None, list[Evidence]] = {}
        self._experiments: dict[str, Work] = {}
        self._turns: Counter[Author] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()
        self._frozen_tracks: set[int | None] = set()
        self._frozen = self._paused = False
        self._peers_at_work = 0
        self._quiet = asyncio.Event()
        self._fault: BaseException | None = None

    # What peers call.

    def is_frozen(self, track: int | None) -> bool:
        return self._frozen or track in self._frozen_tracks

    def experiments_affordable(self) -> int | None:
        return self.budget.experiments_for_the_generation if self.budget else None

    def results_of(self, variant: str) -> list[Evidence]:
        """Remembered, since peers ask after the same few parents and every result passes through here."""
        if variant not in self._results_by_variant:
            conditions = RESULT.variant == variant, HAS_ARRIVED, NOT_CONFIRMATION
            self._results_by_variant[variant] = read_evidence(self.research, self.task, *conditions)
        return self._results_by_variant[variant]

    async def evaluate(self, key: str, result: Result, variant: Variant | None, payer: Payer) -> Evidence:
        with self.research.store.write() as session:
            if variant:
                save_variant(session, self.research.name, variant)
            journal = Journal(session, self.research.name)
            is_new = journal.submit(key, result)
            credited = not is_new and journal.credit_if_first(result)
        self._results_by_variant.pop(result.variant, None)
        if credited and (work := self._experiments.get(result.id)) and work.result:
            progress = {name: getattr(work.result, name) for name in ("started_at", "attempts", "seconds")}
            work.result = replace(result, **progress)
        if not is_new or variant is None:
            # It used up an experiment too. Peers that keep level finish together, and leave no slot idle at the end.
            self._turns[payer.track, result.peer] += 1
        if not is_new:
            return await self.recall(result.id, payer)
        if variant is None:
            self.on_result(evidence := Evidence(result, assess(result, self.task)))
            return evidence
        return await self._result_of(self._enqueue(Work(variant, payer, result)), payer)

    async def recall(self, result_id: str, payer: Payer) -> Evidence:
        work = self._experiments.get(result_id)
        if work is None:
            stored = next(iter(read_evidence(self.research, self.task, RESULT.id == result_id)), None)
            if stored and stored.result.status is not Status.UNRESOLVED:
                return stored
            if stored is None or self.is_frozen(payer.track):
                raise Frozen("The generation closed before this experiment started.")
            work = self._enqueue(work_for(self.variants, stored.result))
        return await self._result_of(work, payer)

    async def scratch(self, variant: Variant, command: str, payer: Payer, timeout_seconds: float) -> Outcome:
        work = Work(variant, payer, scratch=command, timeout_seconds=timeout_seconds)
        if not self._is_barred(work):
            self._enqueue(work)
            try:
                await work.done.wait()
            except asyncio.CancelledError:
                self._abandon([work])
                raise
        if work.outcome is None:
            raise Frozen("The generation is closing, so no new command starts.")
        return work.outcome

    @asynccontextmanager
    async def alongside(self) -> AsyncIterator[None]:
        while self.task.evaluator.exclusive and (self.running or self.queue):
            self._quiet.clear()
            await self._quiet.wait()
        self._peers_at_work += 1
        try:
            yield
        finally:
            self._peers_at_work -= 1
            self._admit()

    # What the owner of the loop calls.

    def recover(self) -> None:
        """Adopt the attempts that outlived their run, and queue what has none. Nothing starts before a tick."""
        for work, attempt in unfinished_work(self.variants, self.generation):
            if attempt is None:
                self._enqueue(work)
                continue
            self._follow(work, work.job(self.frozen, attempt.token, tuple(attempt.gpus)), adopted=True)
            if work.result:
                self._experiments[work.result.id] = work
            else:  # a scratch command, whose peer will ask again
                self._abandon([work])

    async def tick(self) -> None:
        """Raises what went wrong in the background."""
        if self._fault:
            raise self._fault
        self.capacity = await self._executor.capacity(self.frozen)
        self._admit()

    def freeze(self, track: int | None = None) -> None:
        """Admit nothing new, of one track or of all, and withdraw what is queued."""
        if track is None:
            self._frozen = True
        else:
            self._frozen_tracks.add(track)
        self._withdraw([work for work in self.queue if self._is_barred(work)])

    def cancel_track(self, track: int) -> None:
        self.freeze(track)
        self._abandon([work for work in self.work_of(track) if work.tracks <= {track}])

    def work_of(self, track: int | None = None) -> list[Work]:
        """This generation's unfinished work, as opposed to late work of an earlier one."""
        own = [work for work in (*self.running, *self.queue) if work.payer.generation == self.generation]
        return [work for work in own if track in (None, work.payer.track)]

    def pause(self) -> None:
        self._paused = True

    async def cancel_running(self) -> None:
        """End the running attempts, keeping their checkpoints, for a later run to take up."""
        self.pause()
        await asyncio.gather(*map(self._executor.cancel, list(self.running.values())))
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def detach(self) -> None:
        """Leave what is still running to whoever adopts it."""
        self.pause()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._executor.close()

    # Admission.

    def _is_barred(self, work: Work) -> bool:
        unguarded = work.result is None and not self.task.launch_guard.enabled
        closed = (self._frozen and not unguarded) or all(
            t in self._frozen_tracks for t in {work.payer.track, *work.tracks}
        )
        return closed and not work.protected

    def _enqueue(self, work: Work) -> Work:
        if work.result:
            self._experiments[work.result.id] = work
        self.queue.append(work)
        self._admit()
        return work

    def _admit(self) -> None:
        while self.queue and not self._paused and len(self.running) < self.capacity.slots:
            gpus = self._free_gpus()
            if gpus is None or (self.task.evaluator.exclusive and self._peers_at_work):
                break
            work = min(self.queue, key=self._priority)
            if work.protected or self._can_pay_for(work):
                self._start(work, gpus)
            elif work in self.queue:
                self._withdraw([work])
        if not self.queue and not self.running:
            self._quiet.set()

    def _priority(self, work: Work) -> tuple[bool, bool, int]:
        """Interrupted work, then mature work that the quorum lacks, then whoever has had the fewest turns."""
        helps_quorum = work.stage in self.task.mature_stages and self.lacks_mature_work(work.author)
        return not work.protected, not helps_quorum, self._turns[work.author]

    def _free_gpus(self) -> tuple[str, ...] | None:
        wanted = self.task.evaluator.resources.gpus if self.capacity.gpus else 0
        taken = {gpu for job in self.running.values() for gpu in job.gpus} if wanted else set()
        free = tuple(gpu for gpu in self.capacity.gpus if gpu not in taken)[:wanted]
        return free if len(free) == wanted else None

    def _can_pay_for(self, work: Work) -> bool:
        if self.budget and not self.budget.admits(work.stage, (other.stage for other in self.running)):
            self.on_budget_spent()
            return False
        if work.payer.fund and self.task.credits.per_evaluator_minute:
            with self.research.store.read() as session:
                fund = session.get_one(FundRow, work.payer.fund)
            if fund_left(fund) <= 0:
                self.freeze(work.payer.track)
                if others := work.tracks - self._frozen_tracks:  # they asked for the same experiment
                    work.payer = payer_for(self.research, work.payer.generation, min(track or 0 for track in others))
                return bool(others) and self._can_pay_for(work)
        return True

    def _start(self, work: Work, gpus: tuple[str, ...]) -> None:
        if work.result and not work.protected:
            work.result = replace(work.result, started_at=now())
            if self.budget:
                self.budget.count_start()
        job = work.job(self.frozen, secrets.token_hex(12), gpus)
        with self.research.store.write() as session:
            journal = Journal(session, self.research.name)
            journal.start_attempt(job.token, work.payer.generation, work.payer.track or 0, work.result, gpus)
        self.queue.remove(work)
        self._turns[work.author] += 1
        self._follow(work, job, adopted=False)

    # Following an attempt to its end.

    def _follow(self, work: Work, job: Job, *, adopted: bool) -> None:
        self.running[work] = job
        self._in_background(self._see_through(work, job, adopted))

    def _in_background(self, coroutine: Coroutine[Any, Any, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and task.exception():
                self._fault, self._paused = self._fault or task.exception(), True
            self.changed.set()

        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(ended)

    async def _see_through(self, work: Work, job: Job, adopted: bool) -> None:
        outcome = work.outcome = await (self._executor.adopt(job) if adopted else self._executor.run(job))
        left = filled(job.files.output).get("output") if work.result else None
        outputs = await asyncio.to_thread(output_digest, left) if left else None
        work.lost_attempts += outcome.ending is Ending.LOST and not adopted
        give_up = work.lost_attempts >= MAX_LOST_ATTEMPTS
        work.result = record_attempt(
            self.research, self.task, job.token, work.result, work.payer, outcome, outputs, give_up=give_up
        )
        self._executor.forget(job)
        del self.running[work]
        if self.budget:
            self.budget.count_time(work.stage, outcome.seconds)
        if outcome.ending is Ending.DISK_FULL and not adopted:
            raise PraxError(outcome.error) if self.task.cluster.dask else DiskFull(self.research.store.home)
        self._conclude(work, job, outcome)
        self._admit()

    def _conclude(self, work: Work, job: Job, outcome: Outcome) -> None:
        if work.result is None:
            shutil.rmtree(job.folder, ignore_errors=True)
            work.done.set()
        elif work.result.status is not Status.UNRESOLVED:
            is_late = work.result.kind is Kind.EXPERIMENT and work.result.generation < self.generation
            work.result = replace(work.result, late=is_late)
            del self._experiments[work.result.id]
            self._results_by_variant.pop(work.result.variant, None)
            # The freed slot is filled before the peer, who may think for a while on this loop, gets its result.
            asyncio.get_running_loop().call_later(HEAD_START_SECONDS if self.queue else 0, work.done.set)
            self.on_result(Evidence(work.result, assess(work.result, self.task)))
        else:
            work.outcome = None
            self.queue.append(work)
            if work.abandoned:
                self._withdraw([work])

    async def _result_of(self, work: Work, payer: Payer) -> Evidence:
        work.tracks.add(payer.track)
        await work.done.wait()
        if work.result is None or work.result.status is Status.UNRESOLVED:
            raise Frozen("The generation closed before this experiment started.")
        return Evidence(work.result, assess(work.result, self.task))

    def _withdraw(self, queued: list[Work]) -> None:
        if results := [work.result.id for work in queued if work.result]:
            with self.research.store.write() as session:
                Journal(session, self.research.name).withdraw(results)
        for work in queued:
            self.queue.remove(work)
            self._experiments.pop(work.result.id if work.result else "", None)
            work.done.set()
        if not self.queue and not self.running:
            self._quiet.set()

    def _abandon(self, works: list[Work]) -> None:
        self._withdraw([work for work in works if work in self.queue])
        for work in works:
            if work in self.running and not work.abandoned:
                work.abandoned = True
                self._in_background(self._executor.cancel(self.running[work]))
