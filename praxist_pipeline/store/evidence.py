"""Reading results, and keeping the assessments, findings and edges made from them."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, and_, or_, select

from praxist_pipeline.evidence.findings import Edge, Finding
from praxist_pipeline.evidence.maturity import Assessment, Evidence, Maturity, assess
from praxist_pipeline.evidence.results import Kind, Result
from praxist_pipeline.store.codec import typed
from praxist_pipeline.store.queries import as_dicts, in_chunks, insert_new, replace_rows
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.evidence import AssessmentRow, EdgeRow, FindingRow, ResultRow
from praxist_pipeline.store.tables.lifecycle import GenerationRow
from praxist_pipeline.task.schema import Task

RESULT, ASSESSMENT, FINDING, EDGE = (row.table().c for row in (ResultRow, AssessmentRow, FindingRow, EdgeRow))
_GENERATION = GenerationRow.table().c

NOT_CONFIRMATION = RESULT.kind != Kind.CONFIRMATION.value
# "+ 0" keeps SQLite off the arrival index, which would walk the whole history.
HAS_ARRIVED = RESULT.arrival + 0 > 0

_EVIDENCE = (
    select(ResultRow.table(), _GENERATION.cutoff, ASSESSMENT.maturity, ASSESSMENT.barred)
    .add_columns(ASSESSMENT.generation.label("assessed_in"))
    .join(GenerationRow.table(), and_(_GENERATION.research == RESULT.research, _GENERATION.number == RESULT.generation))
    .outerjoin(AssessmentRow.table(), and_(ASSESSMENT.research == RESULT.research, ASSESSMENT.result == RESULT.id))
)


def read_evidence(research: Research, task: Task, *conditions: ColumnElement[bool]) -> list[Evidence]:
    """Results in their order of precedence. One that no boundary has assessed yet is judged by the same rule."""
    rows = research.store.fetch(_EVIDENCE.where(RESULT.research == research.name, *conditions))
    return sorted((_evidence(row, task) for row in as_dicts(rows)), key=precedence)


def precedence(evidence: Evidence) -> tuple[Any, ...]:
    result = evidence.result
    return result.kind is not Kind.BASELINE, result.order, result.id


def _evidence(row: dict[str, Any], task: Task) -> Evidence:
    after_cutoff = None not in (row["arrival"], row["cutoff"]) and row["arrival"] > row["cutoff"]
    row["late"] = after_cutoff and row["kind"] != Kind.CONFIRMATION
    result = typed(Result, row)
    if row["assessed_in"] is None:
        return Evidence(result, assess(result, task))
    return Evidence(result, Assessment(row["maturity"] and Maturity(row["maturity"]), row["barred"]))


def cutoff_of(research: Research, generation: int) -> int:
    return 0 if generation < 0 else research.generation(generation).cutoff or 0


def boundary_evidence(research: Research, task: Task, generation: int) -> list[Evidence]:
    """What arrived between the previous cutoff and this one: the generation's own results, and late ones."""
    window = RESULT.arrival.between(cutoff_of(research, generation - 1) + 1, cutoff_of(research, generation))
    return read_evidence(research, task, window, NOT_CONFIRMATION)


def evidence_by_variant(
    research: Research, task: Task, variants: Collection[str], *, up_to: int
) -> dict[str, list[Evidence]]:
    """Every search result of these variants that had arrived by the position `up_to`."""
    found: dict[str, list[Evidence]] = {}
    for chunk in in_chunks(variants):
        # "+ 0" keeps SQLite on the variant index: the arrival index would walk the whole history.
        for item in read_evidence(
            research, task, RESULT.variant.in_(chunk), RESULT.arrival + 0 <= up_to, NOT_CONFIRMATION
        ):
            found.setdefault(item.result.variant or "", []).append(item)
    return found


def save_assessments(research: Research, generation: int, evidence: Sequence[Evidence]) -> None:
    rows = [{"result": item.result.id, **vars(item.assessment)} for item in evidence]
    with research.store.write() as session:
        replace_rows(session, AssessmentRow, rows, research=research.name, generation=generation)


def read_findings(research: Research, *conditions: ColumnElement[bool]) -> list[Finding]:
    query = select(FindingRow.table()).where(FINDING.research == research.name, *conditions)
    found = [typed(Finding, row) for row in as_dicts(research.store.fetch(query))]
    return sorted(found, key=lambda finding: (finding.generation, finding.track, finding.peer or 0, finding.id))


def save_findings(research: Research, generation: int, findings: Sequence[Finding]) -> None:
    with research.store.write() as session:
        replace_rows(
            session, FindingRow, [vars(item) for item in findings], research=research.name, generation=generation
        )


def publish_finding(research: Research, finding: Finding) -> bool:
    """False if it was published before."""
    with research.store.write() as session:
        return insert_new(session, FindingRow, research=research.name, **vars(finding))


def read_edges(research: Research, *conditions: ColumnElement[bool]) -> list[Edge]:
    query = select(EDGE.source, EDGE.target, EDGE.relation).where(EDGE.research == research.name, *conditions)
    return sorted(typed(Edge, row) for row in as_dicts(research.store.fetch(query)))


def save_edges(research: Research, generation: int, edges: Sequence[Edge]) -> None:
    with research.store.write() as session:
        replace_rows(session, EdgeRow, [vars(edge) for edge in edges], research=research.name, generation=generation)


def unresolved_at_cutoff(research: Research, generation: int) -> list[str]:
    after = or_(RESULT.arrival.is_(None), RESULT.arrival + 0 > cutoff_of(research, generation))
    query = select(RESULT.id).where(
        RESULT.research == research.name, RESULT.generation == generation, after, NOT_CONFIRMATION
    )
    with research.store.read() as session:
        return sorted(session.connection().scalars(query))
