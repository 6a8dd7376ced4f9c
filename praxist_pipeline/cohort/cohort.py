"""One generation's live work, from its first peer to the moment it must close."""

import asyncio
import logging
import time
from dataclasses import replace
from datetime import datetime

from sqlalchemy import bindparam, select

from praxist_pipeline.cohort.baseline import unplanned_result
from praxist_pipeline.cohort.budget import SearchBudget
from praxist_pipeline.cohort.scheduler import Scheduler
from praxist_pipeline.cohort.track import LiveTrack
from praxist_pipeline.evidence.findings import Finding
from praxist_pipeline.evidence.maturity import Evidence
from praxist_pipeline.evidence.quorum import Tally
from praxist_pipeline.evidence.results import Intent, Kind, search_seed
from praxist_pipeline.missions.ledger import Payer
from praxist_pipeline.missions.tracks import OWN_TRACK, end_track, is_active
from praxist_pipeline.peers.lab import Event, EventKind, Frozen, Lab
from praxist_pipeline.store.evidence import FINDING, HAS_ARRIVED, RESULT, read_evidence, read_findings
from praxist_pipeline.store.inheritance import read_inheritance
from praxist_pipeline.store.leases import Lease
from praxist_pipeline.store.tables.lifecycle import (
    CloseReason,
    GenerationRow,
    GenerationState,
    ResearchRow,
    SteeringKind,
    SteeringRow,
    TrackRow,
    TrackState,
)

PROGRESS_SECONDS = 2.0
SAVE_CLOCK_SECONDS = 1.0

_RESEARCH, _GENERATION, _TRACK = (row.table().c for row in (ResearchRow, GenerationRow, TrackRow))
# What others can change while the generation runs: one row per track.
_OUTSIDE = (
    select(_RESEARCH.stop_requested_at, _GENERATION.state.label("generation_state"))
    .add_columns(_TRACK.number, _TRACK.state, _TRACK.peers)
    .join(GenerationRow.table(), _GENERATION.research == _RESEARCH.name)
    .outerjoin(TrackRow.table(), (_TRACK.research == _RESEARCH.name) & (_TRACK.generation == _GENERATION.number))
    .where(_RESEARCH.name == bindparam("research"), _GENERATION.number == bindparam("generation"))
    .order_by(_TRACK.number)
)

logger = logging.getLogger(__name__)


class Cohort:
    def __init__(self, scheduler: Scheduler, lease: Lease, requested_at: datetime) -> None:
        self.scheduler, self.lease = scheduler, lease
        self.research, self.task, self.number = scheduler.research, scheduler.task, scheduler.generation
        self.inheritance = read_inheritance(self.research, self.task, self.number)
        self.tally = Tally(self.task.synthesis_trigger, self.task.cohort.peers)
        self.tracks: dict[int, tuple[LiveTrack, asyncio.Task[None]]] = {}
        row = self.research.generation(self.number)
        self.reason = CloseReason(row.close_reason) if row.close_reason else None
        """Set at the instant that admission is frozen."""
        self.state = GenerationState(row.state)
        self.out_of_budget = False
        self._requested_at = requested_at
        self._submitted: set[asyncio.Task[None]] = set()
        self._ended_tracks: set[int] = set()
        self._steering_seen = 0
        self._retracted = self.research.retracted()
        self._clock_origin = time.monotonic() - row.active_seconds
        self._began = self._saved_at = self._reported_at = time.monotonic()
        best = self.inheritance.frontier.best
        self._best = best.score(self.task) if best else None
        self._budget = scheduler.budget = SearchBudget(lease, self.task)
        if self.reason:
            scheduler.freeze()
        self._recount()
        scheduler.on_result = self._take_result
        scheduler.on_budget_spent = lambda: self.freeze(CloseReason.BUDGET)
        scheduler.lacks_mature_work = lambda peer: not self.tally.has_quorum and peer not in self.tally.mature_peers

    @property
    def active_seconds(self) -> float:
        """Since the peers first started, less the time that no run owned the generation."""
        return time.monotonic() - self._clock_origin

    @property
    def past_the_cap(self) -> bool:
        return self.active_seconds >= self.task.synthesis_trigger.max_seconds

    @property
    def labs(self) -> list[Lab]:
        return [lab for track, _ in self.tracks.values() for lab in track.labs]

    @property
    def peers_finished(self) -> bool:
        return all(task.done() for _, task in self.tracks.values())

    def freeze(self, reason: CloseReason) -> None:
        if self.reason is None:
            self.reason = reason
            with self.research.store.write() as session:
                self.lease.fence(session)
                row = session.get_one(GenerationRow, (self.research.name, self.number))
                row.close_reason = reason
                if row.state == GenerationState.OPEN:
                    row.state = GenerationState.CLOSING
            self.scheduler.freeze()
            self.scheduler.changed.set()

    def broadcast(self, event: Event) -> None:
        for lab in self.labs:
            lab.notify(event)

    def idle(self) -> bool:
        """Ends the tracks that are through, and raises what a peer could not survive. True when nothing is left."""
        for number, (track, task) in self.tracks.items():
            if task.done() and number not in self._ended_tracks:
                if not task.cancelled():
                    task.result()
                self.out_of_budget |= track.out_of_budget
                if not self.scheduler.work_of(number):
                    if self.out_of_budget and self.peers_finished:
                        self.freeze(CloseReason.BUDGET)
                    self._ended_tracks.add(number)
                    with self.research.store.write() as session:
                        end_track(session, self.research, self.number, number)
        for task in [task for task in self._submitted if task.done()]:
            self._submitted.remove(task)
            task.result()
        return len(self._ended_tracks) == len(self.tracks) and not self._submitted and not self.scheduler.work_of()

    def tick(self) -> None:
        rows = self.research.store.fetch(_OUTSIDE, research=self.research.name, generation=self.number)
        stop_requested_at, self.state = rows[0].stop_requested_at, GenerationState(rows[0].generation_state)
        tracks = [row for row in rows if row.number is not None]
        self.scheduler.has_added_tracks = any(track.number != OWN_TRACK for track in tracks)
        if self.task.rounds == "manual" and self.state is GenerationState.OPEN:
            self._clock_origin = time.monotonic()  # it stays open until someone starts the next
        if stop_requested_at and stop_requested_at > self._requested_at:
            self.freeze(CloseReason.STOPPED)
        elif self._budget.out_of_wall_time(self.scheduler.capacity.slots):
            self.freeze(CloseReason.BUDGET)
        elif self.past_the_cap:
            self.freeze(CloseReason.SAFETY_CAP)
        self.tally.cohort_size = sum(track.peers for track in tracks) or 1
        self._check_trigger()
        for track in filter(is_active, tracks):
            self._follow_track(track.number, track.state)
        for steering in self.research.steering(after=self._steering_seen):
            self._steer(steering)
        self._keep_time()

    async def end_peers(self) -> None:
        tasks = [*(task for _, task in self.tracks.values()), *self._submitted]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _follow_track(self, number: int, state: str) -> None:
        if number not in self.tracks:
            with self.research.store.read() as session:
                row = session.get_one(TrackRow, (self.research.name, self.number, number))
            track = LiveTrack(row, self.scheduler, self.inheritance, self._take_finding, self._retracted)
            self.tracks[number] = track, asyncio.create_task(track.run())
            self.tracks[number][1].add_done_callback(lambda _: self.scheduler.changed.set())
        if state == TrackState.CANCELLING:
            if not self.tracks[number][1].cancelling():
                self.tracks[number][1].cancel()
            self.scheduler.cancel_track(number)

    def _steer(self, steering: SteeringRow) -> None:
        self._steering_seen = steering.number
        if steering.kind == SteeringKind.SUBMIT:
            if self.reason is None and steering.generation <= self.number and steering.variant not in self._retracted:
                self._submitted.add(task := asyncio.create_task(self._evaluate_submitted(steering)))
                task.add_done_callback(lambda _: self.scheduler.changed.set())
        elif steering.kind == SteeringKind.NOTE:
            self.broadcast(Event(EventKind.NOTE, steering.text))
        elif steering.variant and steering.variant not in self._retracted:
            self._retracted |= {steering.variant}
            for track, _ in self.tracks.values():
                track.retract(self._retracted)
            self.broadcast(Event(EventKind.NOTE, f"{steering.variant[:12]} was retracted: {steering.text}"))

    async def _evaluate_submitted(self, steering: SteeringRow) -> None:
        variants, stage = self.scheduler.variants, self.task.full_stage
        variant = variants.get(steering.variant or "")
        seed = search_seed(self.research.seed, variant.digest, stage, 0)
        result = replace(
            unplanned_result(Kind.EXPERIMENT, self.number, steering.number, variant, stage, seed, steering.text),
            parents=(variants.baseline.digest,),
            intent=Intent.EXPLORE,
            family="submitted",
            surface=variants.surface(variants.baseline, variant)[:100],
        )
        if self.reason is None and not read_evidence(
            self.research, self.task, RESULT.id == result.id, RESULT.arrival > 0
        ):
            try:
                await self.scheduler.evaluate(
                    f"submit-{steering.number}", result, variant, Payer(self.research.name, self.number)
                )
            except Frozen:
                logger.info("The submitted variant %s waits for the next generation.", variant.digest[:12])

    def _recount(self) -> None:
        for evidence in read_evidence(self.research, self.task, RESULT.generation == self.number, HAS_ARRIVED):
            self._count(evidence)
        for finding in read_findings(self.research, FINDING.generation == self.number):
            self.tally.count_finding(finding.track, finding.peer)

    def _count(self, evidence: Evidence) -> None:
        self.tally.count_result(evidence)
        score = evidence.result.score(self.task)
        if score is not None and evidence.assessment.eligible and (self._best is None or score > self._best):
            self._best = score
            self._budget.count_new_high(evidence.result.seconds)

    def _take_result(self, evidence: Evidence) -> None:
        result, best_before = evidence.result, self._best
        if result.generation == self.number and result.kind is Kind.EXPERIMENT:
            self._count(evidence)
            self._check_trigger()
        were_all_taken = len(self.scheduler.running) + 1 == self.scheduler.capacity.slots
        slot_is_free = were_all_taken and not self.scheduler.queue and self.reason is None
        for lab in self.labs:
            if (lab.track.number, lab.peer) == (result.track, result.peer):
                if lab.waiting:
                    lab.notify(Event(EventKind.RESULT, f"Result {result.id} is in: {result.status}."))
            elif self._best != best_before and self._best is not None:
                value = f"{self.task.primary} {self.task.sign * self._best:.6g}"
                lab.notify(Event(EventKind.FINDING, f"Result {result.id} is a new high: {value}."))
            elif lab.waiting and slot_is_free and lab.remaining:
                lab.notify(Event(EventKind.SLOT, "An evaluation slot is free."))

    def _take_finding(self, finding: Finding) -> None:
        self.tally.count_finding(finding.track, finding.peer)
        self._check_trigger()
        for lab in self.labs:
            # Only to those it concerns: a broadcast would cost every peer a turn.
            concerns = {
                lab.assignment.parent,
                lab.assignment.partner,
                *(row.variant for row in lab.submissions.values()),
            }
            relevant = finding.family == lab.assignment.family or (finding.variant and finding.variant in concerns)
            if relevant and (lab.track.number, lab.peer) != (finding.track, finding.peer):
                lab.notify(
                    Event(EventKind.FINDING, f"Finding {finding.id} ({finding.valence}): {finding.mechanism[:300]}")
                )

    def _check_trigger(self) -> None:
        # Once the next round has been started, active tracks finish normally.
        if self.task.rounds == "automatic" and self.state is GenerationState.OPEN and self.tally.triggers_synthesis:
            self.freeze(CloseReason.SYNTHESIS_TRIGGER)

    def _keep_time(self) -> None:
        moment = time.monotonic()
        if moment - self._saved_at >= SAVE_CLOCK_SECONDS:
            self._saved_at = moment
            self.research.update_generation(self.number, active_seconds=self.active_seconds)
        # Ever less often, so that an overnight run does not bury its log.
        if moment - self._reported_at >= max(PROGRESS_SECONDS, min((moment - self._began) / 10, 300)):
            self._reported_at = moment
            extreme = f"{'highest' if self.task.sign > 0 else 'lowest'} {self.task.primary}"
            best = "" if self._best is None else f", {extreme} {self.task.sign * self._best:.6g}"
            counts = self.tally.findings, len(self.scheduler.running), len(self.scheduler.queue)
            logger.info("Generation %d: %d findings, %d running, %d queued%s.", self.number, *counts, best)
