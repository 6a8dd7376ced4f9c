"""The approach registry: who is trying what, and how it went. Claims are made in `approach_claims`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, and_, case, func, select
from sqlmodel import Session

from praxist_pipeline.errors import InvalidInput
from praxist_pipeline.evidence.maturity import Evidence
from praxist_pipeline.store.evidence import RESULT, read_evidence
from praxist_pipeline.store.leases import current_lease
from praxist_pipeline.store.queries import in_chunks
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.approaches import ApproachRow, ApproachUpdateRow
from praxist_pipeline.store.tables.base import Row
from praxist_pipeline.store.tables.evidence import SubmissionRow
from praxist_pipeline.store.tables.lifecycle import GenerationRow, PeerRow, TrackRow, TrackState

MAX_TEXT_CHARACTERS = 4000
MAX_UPDATES = 200
"""By one agent in one generation."""

APPROACH, _GENERATION, _TRACK, _PEER, _SUBMISSION = (
    row.table().c for row in (ApproachRow, GenerationRow, TrackRow, PeerRow, SubmissionRow)
)


class RegistryRefusal(InvalidInput):
    """The agent asked for something that it cannot have. Its run goes on."""


class State(StrEnum):
    LIVE = "live"
    COMPLETED = "completed"
    ABANDONED = "abandoned"
    """Given up for another before any experiment."""
    EXPIRED = "expired"
    REFUSED = "refused"


@dataclass(frozen=True)
class Agent:
    generation: int
    track: int
    peer: int

    def owns(self) -> ColumnElement[bool]:
        return and_(*(APPROACH[name] == value for name, value in vars(self).items()))


@dataclass(frozen=True)
class Approach:
    number: int
    agent: Agent
    title: str
    description: str
    state: State
    automatic: bool
    """Claimed from a hypothesis, for an agent that had none."""
    duplicate_of: int | None
    progress: str
    conclusion: str
    """The agent's own words. What was measured is in `best`."""
    claimed_at: datetime
    experiments: int = 0
    best: Evidence | None = None


def _of_its_agent(columns: Any) -> ColumnElement[bool]:
    return and_(*(columns[name] == APPROACH[name] for name in ("research", "generation", "track", "peer")))


# Derived, so that no crash can leave a claim standing and no sealed row has to change.
STATE = case(
    (APPROACH.duplicate_of.is_not(None), State.REFUSED.value),
    (APPROACH.given_up_as.is_not(None), APPROACH.given_up_as),
    (_PEER.error.is_not(None), State.EXPIRED.value),
    (_PEER.peer.is_not(None), State.COMPLETED.value),
    (and_(_TRACK.state == TrackState.RUNNING.value, _GENERATION.cutoff.is_(None)), State.LIVE.value),
    else_=State.EXPIRED.value,
)
IS_LIVE = STATE.in_([State.LIVE.value])
WITH_AGENTS = (
    ApproachRow.table()
    .join(
        GenerationRow.table(),
        and_(_GENERATION.research == APPROACH.research, _GENERATION.number == APPROACH.generation),
    )
    .join(
        TrackRow.table(),
        and_(
            _TRACK.research == APPROACH.research,
            _TRACK.generation == APPROACH.generation,
            _TRACK.number == APPROACH.track,
        ),
    )
    .outerjoin(PeerRow.table(), _of_its_agent(_PEER))
)


def list_approaches(research: Research, *conditions: ColumnElement[bool], last: int | None = None) -> list[Approach]:
    """Oldest first. While no run owns the research nothing is live; a resumed agent has its claim again."""
    query = (
        select(ApproachRow.table(), STATE.label("state"))
        .select_from(WITH_AGENTS)
        .where(APPROACH.research == research.name, *conditions)
        .order_by(APPROACH.number.desc())
        .limit(last)
    )
    with research.store.read() as session:
        rows = session.connection().execute(query).all()
    has_run = any(row.state == State.LIVE for row in rows) and current_lease(research)[1]
    return _with_results(research, [_approach(row, has_run) for row in reversed(rows)])


def _approach(row: Any, has_run: bool) -> Approach:
    return Approach(
        number=row.number,
        agent=Agent(row.generation, row.track, row.peer),
        title=row.title,
        description=row.description,
        state=State.EXPIRED if row.state == State.LIVE and not has_run else State(row.state),
        automatic=row.automatic,
        duplicate_of=row.duplicate_of,
        progress=row.progress,
        conclusion=row.conclusion,
        claimed_at=row.claimed_at,
    )


def _with_results(research: Research, approaches: list[Approach]) -> list[Approach]:
    made = _results_by_approach(research, approaches) if approaches else {}
    if not made:
        return approaches
    task, retracted = research.task(), research.retracted()
    eligible = {
        item.result.id: item
        for chunk in in_chunks({result for results in made.values() for result in results})
        for item in read_evidence(research, task, RESULT.id.in_(chunk))
        if item.assessment.eligible and item.result.variant not in retracted
    }

    def measured(approach: Approach) -> Approach:
        results = made.get(approach.number, [])
        candidates = (eligible[result] for result in results if result in eligible)
        best = max(candidates, key=lambda item: item.result.score(task) or 0.0, default=None)
        return replace(approach, experiments=len(results), best=best)

    return [measured(approach) for approach in approaches]


def _results_by_approach(research: Research, approaches: Sequence[Approach]) -> dict[int, list[str]]:
    made: dict[int, list[str]] = {}
    query = (
        select(APPROACH.number, _SUBMISSION.result)
        .join(SubmissionRow.table(), _of_its_agent(_SUBMISSION))
        .where(
            APPROACH.research == research.name,
            APPROACH.number.between(approaches[0].number, approaches[-1].number),
            APPROACH.duplicate_of.is_(None),
            _SUBMISSION.result.is_not(None),
            _SUBMISSION.ordinal >= APPROACH.first_ordinal,
            _SUBMISSION.ordinal < func.coalesce(APPROACH.end_ordinal, _SUBMISSION.ordinal + 1),
        )
        .order_by(_SUBMISSION.ordinal)
    )
    wanted = {approach.number for approach in approaches}
    with research.store.read() as session:
        for number, result in session.connection().execute(query):
            if number in wanted:
                made.setdefault(number, []).append(result)
    return made


def held_by(session: Session, research: Research, agent: Agent) -> int | None:
    """The number of the agent's live approach. It has at most one."""
    query = select(APPROACH.number).select_from(WITH_AGENTS).where(APPROACH.research == research.name, agent.owns())
    number: int | None = session.connection().scalar(query.where(IS_LIVE))
    return number


def rows_of(session: Session, research: Research, agent: Agent, kind: type[Row]) -> int:
    query = select(func.count()).select_from(kind.table()).filter_by(research=research.name, **vars(agent))
    return session.connection().scalar(query) or 0


def give_up(session: Session, research: Research, agent: Agent, *, untried: State) -> None:
    """End the agent's live approach, if it has one. It is completed if any experiment was made under it."""
    if (number := held_by(session, research, agent)) is not None:
        row = session.get_one(ApproachRow, (research.name, number))
        row.end_ordinal = rows_of(session, research, agent, SubmissionRow)
        row.given_up_as = State.COMPLETED if row.end_ordinal > row.first_ordinal else untried


def release_approach(research: Research, agent: Agent) -> None:
    """For an agent that stops without a record of its end, as one does when its budget is spent."""
    with research.store.write() as session:
        research.lock(session)
        give_up(session, research, agent, untried=State.EXPIRED)


def checked_text(name: str, text: str, limit: int = MAX_TEXT_CHARACTERS) -> str:
    text = text.strip()
    if not 0 < len(text) <= limit:
        raise RegistryRefusal(f"The {name} must be text of 1 to {limit} characters.")
    return text


def update_approach(research: Research, agent: Agent, key: str, text: str, *, final: bool = False) -> int:
    """Report progress or, with `final`, complete the agent's approach. Returns its number. A key acts once."""
    text = checked_text("final result" if final else "progress", text)
    with research.store.write() as session:
        research.lock(session)
        place: dict[str, Any] = {"research": research.name, **vars(agent), "key": key}
        if earlier := session.get(ApproachUpdateRow, place):
            return earlier.approach
        if (number := held_by(session, research, agent)) is None:
            raise RegistryRefusal("You hold no live approach. Claim one first.")
        if not final and rows_of(session, research, agent, ApproachUpdateRow) >= MAX_UPDATES:
            raise RegistryRefusal(f"An agent may report progress {MAX_UPDATES} times in a generation.")
        session.add(ApproachUpdateRow(**place, approach=number, text=text, final=final))
        row = session.get_one(ApproachRow, (research.name, number))
        if final:
            row.conclusion = text
            give_up(session, research, agent, untried=State.COMPLETED)
        else:
            row.progress = text
        return number


def approach_rows(research: Research, *conditions: ColumnElement[bool]) -> list[dict[str, Any]]:
    """For export and the API."""
    return [
        {
            "number": approach.number,
            **vars(approach.agent),
            "title": approach.title,
            "description": approach.description,
            "state": approach.state.value,
            "automatic": approach.automatic,
            "duplicate_of": approach.duplicate_of,
            "progress": approach.progress,
            "conclusion": approach.conclusion,
            "experiments": approach.experiments,
            "best_result": best and best.id,
            "best_variant": best and best.variant,
            "best_metrics": dict(best.summary.metrics) if best and best.summary else {},
            "claimed_at": approach.claimed_at.isoformat(),
        }
        for approach in list_approaches(research, *conditions)
        for best in [approach.best and approach.best.result]
    ]
