"""What a person tells a research: notes, variants and retractions. A live run reads them at its next tick."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import ColumnElement, func, select
from sqlmodel import Session

from praxist_pipeline.errors import InvalidInput
from praxist_pipeline.store.evidence import NOT_CONFIRMATION, RESULT
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.lifecycle import GenerationRow, SteeringKind, SteeringRow
from praxist_pipeline.store.variants import Variants, save_variant
from praxist_pipeline.task.variants import Variant

MAX_TEXT_CHARACTERS = 4000

_STEERING, _GENERATION = SteeringRow.table().c, GenerationRow.table().c


def note(research: Research, text: str, author: str | None = None) -> SteeringRow:
    text = _checked(text, "A note")
    with research.store.write() as session:
        research.lock(session)
        return _append(session, research, SteeringKind.NOTE, text, None, author)


def submit(variants: Variants, variant: Variant, hypothesis: str, author: str | None = None) -> SteeringRow:
    """Submitting a variant again changes nothing and returns the first submission."""
    research, hypothesis = variants.research, _checked(hypothesis, "A hypothesis")
    if variant.digest == variants.baseline.digest:
        raise InvalidInput("These files are the same as the baseline's, which is measured anyway.")
    with research.store.write() as session:
        research.lock(session)
        if retraction := _earlier(session, research, SteeringKind.RETRACT, variant.digest):
            raise InvalidInput(f"These files are {variant.digest[:12]}, which was retracted: {retraction.text}")
        save_variant(session, research.name, variant)
        return _earlier(session, research, SteeringKind.SUBMIT, variant.digest) or _append(
            session, research, SteeringKind.SUBMIT, hypothesis, variant.digest, author
        )


def retract(variants: Variants, variant: Variant, why: str, author: str | None = None) -> SteeringRow:
    """Retracting a variant again changes nothing and returns the first retraction."""
    research, why = variants.research, _checked(why, "The reason")
    if variant.digest == variants.baseline.digest:
        raise InvalidInput(
            "The baseline cannot be retracted: every gain is measured against it. "
            f"Mend it, then start again with: prax run TASK --name NEW_NAME --from {research.name}"
        )
    with research.store.write() as session:
        research.lock(session)
        return _earlier(session, research, SteeringKind.RETRACT, variant.digest) or _append(
            session, research, SteeringKind.RETRACT, why, variant.digest, author
        )


def tainted(research: Research) -> dict[str, str]:
    """Each variant that descends from a retracted one, with that ancestor. They are flagged, not barred."""
    retracted = research.retracted()
    return descendants(origins(research), retracted) if retracted else {}


def descendants(parents_of: Mapping[str, Sequence[str]], ancestors: Collection[str]) -> dict[str, str]:
    """Each with the nearest of the ancestors."""
    children = defaultdict(list)
    for variant, parents in parents_of.items():
        for parent in parents:
            children[parent].append(variant)
    found: dict[str, str] = {}
    reached = [(variant, variant) for variant in sorted(ancestors)]
    for variant, ancestor in reached:
        for child in children.pop(variant, ()):
            if child != ancestor and found.setdefault(child, ancestor) == ancestor:
                reached.append((child, ancestor))
    return found


def ancestry(research: Research, variant: str) -> dict[str, list[str]]:
    """The origins of one variant and of its ancestors, without reading the rest of history."""
    found: dict[str, list[str]] = {}
    wanted = {variant}
    while wanted:
        level = origins(research, RESULT.variant.in_(wanted))
        found |= level
        wanted = {parent for parents in level.values() for parent in parents} - found.keys()
    return found


def origins(research: Research, *conditions: ColumnElement[bool]) -> dict[str, list[str]]:
    """The parents that each variant was first made from. Arriving at the same files again does not change descent."""
    query = (
        select(RESULT.variant, RESULT.parents)
        .where(RESULT.research == research.name, RESULT.variant.is_not(None), NOT_CONFIRMATION, *conditions)
        .order_by(RESULT.generation + 0, RESULT.arrival.nulls_last())
    )
    first: dict[str, list[str]] = {}
    with research.store.read() as session:
        for variant, parents in session.connection().execute(query):
            first.setdefault(variant, parents)
    return first


def _checked(text: str, what: str) -> str:
    text = text.strip()
    if not text:
        raise InvalidInput(f"{what} cannot be empty.")
    if text.encode(errors="replace").decode() != text:
        raise InvalidInput(f"{what} is not UTF-8 text. Set the terminal to UTF-8.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InvalidInput(f"{what} may have at most {MAX_TEXT_CHARACTERS:,} characters; this has {len(text):,}.")
    return text


def _earlier(session: Session, research: Research, kind: SteeringKind, variant: str) -> SteeringRow | None:
    return session.scalar(select(SteeringRow).filter_by(research=research.name, kind=kind.value, variant=variant))


def _append(
    session: Session, research: Research, kind: SteeringKind, text: str, variant: str | None, author: str | None
) -> SteeringRow:
    """Under the research's lock, which a commit takes too, so the row never lands in a sealed generation."""
    last = select(func.max(_STEERING.number)).where(_STEERING.research == research.name)
    pending = select(func.min(_GENERATION.number)).filter_by(research=research.name, marker=None)
    row = SteeringRow(
        research=research.name,
        number=(session.scalar(last) or 0) + 1,
        generation=session.scalar(pending) or 0,
        kind=kind.value,
        text=text,
        variant=variant,
        author=author,
    )
    session.add(row)
    return row
