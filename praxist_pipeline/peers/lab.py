"""What one peer knows and can do during a generation, whatever its runtime."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Protocol

from praxist_pipeline.evaluation.jobs import Outcome
from praxist_pipeline.evidence.findings import Finding
from praxist_pipeline.evidence.maturity import Evidence
from praxist_pipeline.evidence.results import Intent, Kind, Result, Status, search_seed, short_id
from praxist_pipeline.missions.ledger import Payer
from praxist_pipeline.peers.claiming import claim_by_hypothesis
from praxist_pipeline.planning.agenda import Assignment
from praxist_pipeline.planning.inheritance import Inheritance
from praxist_pipeline.store.evidence import publish_finding
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.base import now
from praxist_pipeline.store.tables.evidence import SubmissionRow
from praxist_pipeline.store.tables.lifecycle import TrackRow
from praxist_pipeline.store.variants import Variants
from praxist_pipeline.task.freezing import FrozenTask
from praxist_pipeline.task.schema import Task
from praxist_pipeline.task.variants import EditRefused, Variant

MAX_HYPOTHESIS_CHARACTERS = 4000
MAX_WAITING_EVENTS = 50


class Frozen(Exception):
    """No new work is admitted. Reading results, publishing findings and writing memory still work."""


class AllowanceUsed(Frozen):
    """The peer has made all its experiments for this generation."""


class Admission(Protocol):
    """The central scheduler, as a peer sees it."""

    has_added_tracks: bool
    """Whether people have brought tracks of their own to the generation."""

    def is_frozen(self, track: int) -> bool: ...

    def results_of(self, variant: str) -> list[Evidence]:
        """Those that have ended. Confirmation stays out, so that it cannot steer the search."""

    def experiments_affordable(self) -> int | None:
        """For all peers together, as it stood when the generation began. None without such a budget."""

    async def evaluate(self, key: str, result: Result, variant: Variant | None, payer: Payer) -> Evidence: ...

    async def recall(self, result_id: str, payer: Payer) -> Evidence: ...

    async def scratch(self, variant: Variant, command: str, payer: Payer, timeout_seconds: float) -> Outcome: ...

    def alongside(self) -> AbstractAsyncContextManager[None]:
        """Wraps a peer's own heavy work, so that it never overlaps an exclusive evaluation."""


class EventKind(StrEnum):
    RESULT = "result"
    FINDING = "finding"
    SLOT = "slot"
    SIGNAL = "signal"
    NOTE = "note"
    HEARTBEAT = "heartbeat"


@dataclass(frozen=True)
class Event:
    kind: EventKind
    text: str


@dataclass(frozen=True)
class Proposal:
    key: str
    """Names the step that made it, so that a resumed peer gets the same result and spends nothing twice."""
    hypothesis: str
    parents: tuple[Variant, ...]
    variant: Variant | None
    """None records a change that was refused, with `refusal` as its cause."""
    stage: str | None = None
    family: str = ""
    refusal: str | None = None
    replicate: int = 0
    intent: Intent | None = None


@dataclass(eq=False)
class Lab:
    research: Research
    frozen: FrozenTask
    variants: Variants
    track: TrackRow
    assignment: Assignment
    inheritance: Inheritance
    payer: Payer
    admission: Admission
    submissions: dict[str, SubmissionRow]
    """This peer's, by key. After a resume it starts with those made before."""
    on_finding: Callable[[Finding], None]
    retracted: frozenset[str] = frozenset()
    _events: deque[Event] = field(default_factory=lambda: deque(maxlen=MAX_WAITING_EVENTS))
    _woken: asyncio.Event = field(default_factory=asyncio.Event)
    waiting: bool = False

    @property
    def task(self) -> Task:
        return self.frozen.task

    @property
    def generation(self) -> int:
        return self.track.generation

    @property
    def peer(self) -> int:
        return self.assignment.peer

    @property
    def place(self) -> dict[str, Any]:
        """The columns that name this peer's rows."""
        track = self.track
        return {"research": track.research, "generation": track.generation, "track": track.number, "peer": self.peer}

    @property
    def remaining(self) -> int:
        return max(0, self.task.cohort.experiments_per_peer - len(self.submissions))

    @property
    def closing(self) -> bool:
        return self.admission.is_frozen(self.track.number)

    def require_admission(self) -> None:
        if not self.remaining:
            raise AllowanceUsed(f"All {self.task.cohort.experiments_per_peer} experiments of this generation are used.")
        if self.closing:
            raise Frozen("The generation is closing, so no new experiment starts.")

    async def experiment(self, proposal: Proposal) -> Evidence:
        """Stores the hypothesis, then waits for the result. Raises Frozen, or EditRefused for a retracted parent."""
        if proposal.key in self.submissions:
            return await self.recall(proposal.key)
        self.require_admission()
        for parent in proposal.parents:
            if parent.digest in self.retracted:
                raise EditRefused(f"{parent.digest[:12]} was retracted. Build on {self.assignment.parent[:12]}.")
        await claim_by_hypothesis(self, proposal)
        self.require_admission()  # again, since a claim may have waited
        result = self._planned(proposal)
        self.submissions[proposal.key] = SubmissionRow(
            **self.place,
            key=proposal.key,
            ordinal=result.ordinal,
            hypothesis=result.hypothesis,
            variant=result.variant,
            result=result.id,
        )
        return await self.admission.evaluate(proposal.key, result, proposal.variant, self.payer)

    async def recall(self, key: str) -> Evidence:
        """The result of an earlier submission, waiting for it if need be."""
        result_id = self.submissions[key].result
        if result_id is None:
            raise Frozen("The generation closed before this experiment started.")
        return await self.admission.recall(result_id, self.payer)

    async def measure_assigned(self) -> list[Evidence]:
        """Run the repeats that the agenda gave this peer. They need no thought, so no runtime is asked."""
        proposals = [
            Proposal(
                key=f"repeat-{position}",
                hypothesis=f"Measuring it again should give much the same result: {planned.reason}.",
                parents=(),
                variant=self.variants.get(planned.variant),
                stage=planned.stage,
                family="replication",
                replicate=planned.replicate,
                intent=Intent.VALIDATE,
            )
            for position, planned in enumerate(self.assignment.measurements)
        ]
        return [await self.experiment(proposal) for proposal in proposals]

    async def scratch(self, variant: Variant, command: str, timeout_seconds: float) -> Outcome:
        return await self.admission.scratch(variant, command, self.payer, timeout_seconds)

    def publish(self, finding: Finding) -> None:
        if publish_finding(self.research, finding):
            self.on_finding(finding)

    def notify(self, event: Event) -> None:
        self._events.append(event)
        self._woken.set()

    def take_events(self) -> list[Event]:
        events = list(self._events)
        self._events.clear()
        self._woken.clear()
        return events

    async def wait(self, heartbeat_seconds: float) -> list[Event]:
        self.waiting = True
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), heartbeat_seconds)
        finally:
            self.waiting = False
        return self.take_events() or [Event(EventKind.HEARTBEAT, f"Nothing happened in {heartbeat_seconds:g} s.")]

    def retract(self, retracted: frozenset[str]) -> None:
        self.retracted = retracted
        self.inheritance = self.inheritance.without(retracted, self.task)
        if self.assignment.partner in retracted:
            self.assignment = replace(self.assignment, intent=Intent.INHERIT, partner=None)
        if self.assignment.parent in retracted:
            best = self.inheritance.parents(self.task)[0].variant
            self.assignment = replace(self.assignment, parent=best, reason="The assigned parent was retracted.")

    def _planned(self, proposal: Proposal) -> Result:
        variant, stage = proposal.variant, proposal.stage or self.task.full_stage
        parents = [parent for parent in proposal.parents if variant is None or parent.digest != variant.digest]
        seed = search_seed(self.research.seed, variant.digest, stage, proposal.replicate) if variant else None
        place = self.generation, self.track.number, self.peer, len(self.submissions)
        surface = self.variants.surface(parents[0], variant) if variant and parents else ()
        return Result(
            short_id(variant.digest, stage, seed) if variant else short_id(*place),
            Kind.EXPERIMENT,
            *place,
            variant=variant.digest if variant else None,
            parents=tuple(parent.digest for parent in parents),
            hypothesis=proposal.hypothesis[:MAX_HYPOTHESIS_CHARACTERS],
            intent=proposal.intent or self.assignment.intent,
            family=(proposal.family or "+".join(surface) or "unnamed")[:80],
            surface=surface[:100],
            stage=stage,
            replicate=proposal.replicate,
            seed=seed,
            status=Status.UNRESOLVED if variant else Status.REJECTED,
            error=proposal.refusal,
            finished_at=None if variant else now(),
        )
