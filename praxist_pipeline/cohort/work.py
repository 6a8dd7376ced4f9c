"""What the scheduler runs, and finding again what an earlier run left unfinished."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlmodel import col, select

from praxist_pipeline.evaluation.jobs import Job, Outcome
from praxist_pipeline.evidence.results import Kind, Result
from praxist_pipeline.missions.ledger import Payer
from praxist_pipeline.store.evidence import RESULT, read_evidence
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.evidence import AttemptRow
from praxist_pipeline.store.tables.lifecycle import TrackRow
from praxist_pipeline.store.variants import Variants
from praxist_pipeline.task.freezing import FrozenTask
from praxist_pipeline.task.variants import Variant

SCRATCH_STAGE = "scratch"

Author = tuple[int | None, int | None]
"""A track and a peer of it."""


@dataclass(eq=False)
class Work:
    """An experiment, or a scratch command, from the queue to its end."""

    variant: Variant
    payer: Payer
    result: Result | None = None
    scratch: str | None = None
    timeout_seconds: float | None = None
    tracks: set[int | None] = field(default_factory=set)
    """Whose peers wait for it."""
    done: asyncio.Event = field(default_factory=asyncio.Event)
    outcome: Outcome | None = None
    """Set as soon as its attempt has ended, before that is on record."""
    abandoned: bool = False
    lost_attempts: int = 0

    @property
    def protected(self) -> bool:
        """It was admitted once, so a close lets it finish."""
        return self.result is not None and self.result.started_at is not None

    @property
    def stage(self) -> str:
        return self.result.stage if self.result else SCRATCH_STAGE

    @property
    def author(self) -> Author:
        return self.payer.track, self.result.peer if self.result else None

    def job(self, frozen: FrozenTask, token: str, gpus: tuple[str, ...]) -> Job:
        result, folder = self.result, frozen.folder
        place = folder.result(result.id) if result else folder.root / "scratch" / token
        stage, seed = (result.stage, result.seed or 0) if result else ("", 0)
        return Job(token, frozen, self.variant.changes, place, stage, seed, gpus, self.scratch, self.timeout_seconds)


def payer_for(research: Research, generation: int, track: int | None) -> Payer:
    with research.store.read() as session:
        row = None if track is None else session.get(TrackRow, (research.name, generation, track))
    return Payer(research.name, generation, track, row.fund if row else None)


def work_for(variants: Variants, result: Result) -> Work:
    track = result.track if result.kind is Kind.EXPERIMENT else None
    return Work(variants.get(result.variant or ""), payer_for(variants.research, result.generation, track), result)


def unfinished_work(variants: Variants, generation: int) -> Iterator[tuple[Work, AttemptRow | None]]:
    """Each with its attempt that has not ended, if it has one."""
    research = variants.research
    unsettled = RESULT.sealed_in.is_(None), RESULT.arrival.is_(None), RESULT.started_at.is_not(None)
    admitted = {item.result.id: item.result for item in read_evidence(research, variants.task, *unsettled)}
    query = select(AttemptRow).filter_by(research=research.name, sealed_in=None)
    with research.store.read() as session:
        attempts = session.exec(query.where(col(AttemptRow.ending).is_(None))).all()
    for attempt in attempts:
        if result := admitted.pop(attempt.result or "", None):
            yield work_for(variants, result), attempt
        else:
            yield Work(variants.baseline, payer_for(research, attempt.generation, attempt.track), scratch=""), attempt
    for result in admitted.values():
        if result.kind is Kind.EXPERIMENT and result.generation <= generation:
            yield work_for(variants, result), None
