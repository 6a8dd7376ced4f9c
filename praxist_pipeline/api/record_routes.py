"""Reading a research's record."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from sqlalchemy import Table, func, select

from praxist_pipeline.api.callers import MAX_NUMBER, AsOwner, AsViewer
from praxist_pipeline.api.masking import masked
from praxist_pipeline.api.pages import Page
from praxist_pipeline.missions.approaches import APPROACH, approach_rows
from praxist_pipeline.missions.ledger import ledger_rows
from praxist_pipeline.missions.lessons import LESSON, read_lessons
from praxist_pipeline.reports import tables
from praxist_pipeline.reports.status import ResearchStatus, research_status
from praxist_pipeline.store.evidence import FINDING, RESULT, read_findings
from praxist_pipeline.store.markers import key_columns
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.approaches import ApproachRow
from praxist_pipeline.store.tables.evidence import FindingRow, ResultRow
from praxist_pipeline.store.tables.knowledge import LessonRow
from praxist_pipeline.store.tables.money import LedgerRow

router = APIRouter(prefix="/researches/{name}")

Filter = Annotated[int | None, Query(ge=0, le=MAX_NUMBER)]


def _ids(research: Research, table: Table, page: Page, order: tuple[str, ...], **wanted: int | None) -> list[Any]:
    """Of this page's rows, so that only those are read in full."""
    where = {"research": research.name} | {name: value for name, value in wanted.items() if value is not None}
    key = table.c[key_columns(table)[0]]
    ordered = select(key).filter_by(**where).order_by(*(table.c[name] for name in order), key)
    with research.store.read() as session:
        connection = session.connection()
        positions = page.among(connection.scalar(select(func.count()).select_from(table).filter_by(**where)) or 0)
        return list(connection.scalars(ordered.offset(positions.start).limit(len(positions))))


@router.get("", response_model=ResearchStatus)
def read_status(research: AsViewer) -> Any:
    """What `prax status --json` gives: the baseline, the best with its verdict, and what was spent."""
    return masked(research, research_status(research))


@router.get("/results", response_model=tables.Rows)
def list_results(research: AsViewer, page: Page, generation: Filter = None, track: Filter = None) -> Any:
    """One row per experiment, as `prax export` gives them."""
    ids = _ids(
        research,
        ResultRow.table(),
        page,
        ("generation", "track", "peer", "ordinal"),
        generation=generation,
        track=track,
    )
    rows = {row["id"]: row for row in tables.results(research, RESULT.id.in_(ids))}
    return masked(research, [rows[one] for one in ids if one in rows])


@router.get("/findings", response_model=tables.Rows)
def list_findings(research: AsViewer, page: Page, generation: Filter = None, track: Filter = None) -> Any:
    """What the results mean for later work."""
    ids = _ids(research, FindingRow.table(), page, ("generation", "track"), generation=generation, track=track)
    found = {finding.id: finding for finding in read_findings(research, FINDING.id.in_(ids))}
    return masked(research, [found[one] for one in ids if one in found])


@router.get("/approaches", response_model=tables.Rows)
def list_approaches(research: AsViewer, page: Page, generation: Filter = None, track: Filter = None) -> Any:
    """The approaches that agents have claimed, live and ended."""
    numbers = _ids(research, ApproachRow.table(), page, (), generation=generation, track=track)
    return masked(research, approach_rows(research, APPROACH.number.in_(numbers)))


@router.get("/lessons", response_model=tables.Rows)
def list_lessons(research: AsViewer, page: Page, generation: Filter = None, track: Filter = None) -> Any:
    """Negative results, errors and platform problems."""
    ids = _ids(research, LessonRow.table(), page, ("generation",), generation=generation, track=track)
    found = {lesson.id: lesson for lesson in read_lessons(research, LESSON.id.in_(ids))}
    return masked(research, [found[one] for one in ids])


@router.get("/ledger", response_model=tables.Rows)
def list_ledger(research: AsOwner, page: Page, generation: Filter = None, track: Filter = None) -> Any:
    """Every reservation, charge and release. For owners."""
    ids = _ids(research, LedgerRow.table(), page, (), generation=generation, track=track)
    return ledger_rows(research, LedgerRow.table().c.id.in_(ids))
