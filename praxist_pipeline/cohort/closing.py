"""The close protocol: freeze, signal, drain, stop, cut off."""

import asyncio
import logging
import time
from datetime import datetime

from praxist_pipeline.cohort.baseline import measure_baseline
from praxist_pipeline.cohort.cohort import Cohort
from praxist_pipeline.cohort.loop import until
from praxist_pipeline.cohort.scheduler import Scheduler
from praxist_pipeline.errors import Halt
from praxist_pipeline.files import readable_json, write_atomically
from praxist_pipeline.missions.ledger import settle_interrupted_calls
from praxist_pipeline.missions.tracks import add_own_track, end_track, is_active, tracks_of
from praxist_pipeline.peers.lab import Event, EventKind
from praxist_pipeline.reports.status_file import write_status_file
from praxist_pipeline.store.evidence import RESULT, read_evidence
from praxist_pipeline.store.journal import Journal
from praxist_pipeline.store.leases import Lease
from praxist_pipeline.store.tables.base import now
from praxist_pipeline.store.tables.lifecycle import CloseReason, GenerationRow, GenerationState

logger = logging.getLogger(__name__)


async def run_generation(scheduler: Scheduler, lease: Lease, requested_at: datetime, generations: int) -> bool:
    """Run the peers until the cutoff is fixed. False if a manual round ran out of work and stays open."""
    research, task, number = scheduler.research, scheduler.task, scheduler.generation
    settle_interrupted_calls(research, number)
    if number == 0:
        await measure_baseline(scheduler, lease, generations)
    if task.rounds == "automatic":
        add_own_track(research, number, task)
    write_status_file(research)
    cohort = Cohort(scheduler, lease, requested_at)
    try:
        if not await _work_until_frozen(cohort):
            return False
        await _drain(cohort)
    except Halt:
        # What is running was paid for, so it may finish.
        scheduler.pause()
        await cohort.end_peers()
        await until(scheduler, lease, lambda: not scheduler.work_of() or not scheduler.running)
        raise
    finally:
        await cohort.end_peers()
    await _cut_off(cohort)
    return True


async def _work_until_frozen(cohort: Cohort) -> bool:
    while True:
        await until(cohort.scheduler, cohort.lease, lambda: cohort.idle() or cohort.reason is not None, cohort.tick)
        if cohort.reason is not None:
            return True
        cohort.tick()  # a last look: a track or a variant may have been added since
        if cohort.idle() and cohort.reason is None:
            if cohort.task.rounds == "manual" and cohort.state is GenerationState.OPEN:
                return False
            _freeze_unless_a_track_came(cohort)


def _freeze_unless_a_track_came(cohort: Cohort) -> None:
    research = cohort.research
    with research.store.write() as session:
        cohort.lease.fence(session)
        if any(map(is_active, tracks_of(session, research.name, cohort.number))):
            return
        row = session.get_one(GenerationRow, (research.name, cohort.number))
        reason = CloseReason.PEERS_FINISHED if row.state == GenerationState.OPEN else CloseReason.NEXT_ROUND
        row.state, row.close_reason = GenerationState.CLOSED, reason
    cohort.freeze(reason)


async def _drain(cohort: Cohort) -> None:
    scheduler, lease = cohort.scheduler, cohort.lease
    _signal(cohort, "CLOSING_SIGNAL")
    cohort.broadcast(
        Event(EventKind.SIGNAL, "The generation is closing: no new work starts. Publish your findings now.")
    )
    write_status_file(cohort.research)
    if running := len(scheduler.work_of()):
        logger.info(
            "Generation %d is closing (%s), with %d evaluations running.", cohort.number, cohort.reason, running
        )
    await until(scheduler, lease, lambda: cohort.idle() or not scheduler.work_of() or cohort.past_the_cap, cohort.tick)
    grace_ends = time.monotonic() + cohort.task.synthesis_trigger.drain_seconds
    await until(scheduler, lease, lambda: cohort.idle() or time.monotonic() >= grace_ends, cohort.tick)
    _signal(cohort, "STOP_SIGNAL")


def _signal(cohort: Cohort, name: str) -> None:
    path = cohort.research.folder.generation(cohort.number) / name
    if not path.exists():
        write_atomically(path, readable_json({"reason": cohort.reason, "at": now().isoformat()}))


async def _cut_off(cohort: Cohort) -> None:
    """Whatever has arrived by this transaction is evidence. Whatever arrives after it is late."""
    research, scheduler = cohort.research, cohort.scheduler
    await asyncio.sleep(0)
    # The final refresh: scratch commands end, and outcomes that are already in hand go on record.
    await until(scheduler, cohort.lease, lambda: all(w.result and not w.outcome for w in scheduler.work_of()))
    settle_interrupted_calls(research, cohort.number)
    never_started = RESULT.generation == cohort.number, RESULT.started_at.is_(None), RESULT.arrival.is_(None)
    withdrawn = [item.result.id for item in read_evidence(research, cohort.task, *never_started)]
    with research.store.write() as session:
        cohort.lease.fence(session)
        journal = Journal(session, research.name)
        journal.withdraw(withdrawn)
        for track in filter(is_active, tracks_of(session, research.name, cohort.number)):
            end_track(session, research, cohort.number, track.number)
        row = session.get_one(GenerationRow, (research.name, cohort.number))
        row.state, row.cutoff, row.active_seconds = (
            GenerationState.CLOSED,
            journal.last_arrival(),
            cohort.active_seconds,
        )
    scheduler.on_result = lambda evidence: None
