"""Lessons: negative results, errors and platform problems, kept once each and handed on by relevance."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from enum import StrEnum
from functools import lru_cache
from itertools import islice
from typing import Any

from sqlalchemy import ColumnElement, Select, func, or_, select

from praxist_pipeline.evaluation.jobs import Ending
from praxist_pipeline.evidence.findings import Finding, Valence, error_gist
from praxist_pipeline.evidence.maturity import Evidence
from praxist_pipeline.evidence.results import Result, short_id
from praxist_pipeline.store.codec import typed
from praxist_pipeline.store.queries import as_dicts, insert_new
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.evidence import AttemptRow
from praxist_pipeline.store.tables.knowledge import LessonRow
from praxist_pipeline.store.tables.lifecycle import PeerRow
from praxist_pipeline.task.schema import Task

MAX_LESSON_CHARACTERS = 600
IDEA_CHARACTERS = 300
MAX_OF_A_KIND = 24
"""Recorded by one boundary."""
SHORTLIST = 150
MAX_QUERY_WORDS = 16

LESSON = LessonRow.table().c
_NUMBER = re.compile(r"\b(?:0x)?[0-9a-f]{6,}\b|\d+")
_PLATFORM_PROBLEMS = {
    Ending.LOST: "An attempt was lost with its process or worker. That says nothing about its variant.",
    Ending.DISK_FULL: "The disk filled up during an attempt. Keep outputs small.",
}


class LessonKind(StrEnum):
    NEGATIVE = "negative"
    ERROR = "error"
    PLATFORM = "platform"


@dataclass(frozen=True, kw_only=True)
class Lesson:
    id: str
    generation: int
    kind: LessonKind
    text: str
    track: int | None = None
    peer: int | None = None
    finding: str | None = None
    parent: str | None = None
    origin: str | None = None


def _lesson(generation: int, kind: LessonKind, text: str, same_as: str = "", **source: Any) -> Lesson:
    """Two lessons are one if `same_as`, else the text, differs only in case, spacing and the last full stop."""
    identity = " ".join((same_as or text).casefold().split()).rstrip(".")
    text = " ".join(text.split())[:MAX_LESSON_CHARACTERS]
    return Lesson(id=f"l-{short_id(identity)}", generation=generation, kind=kind, text=text, **source)


def _save(research: Research, lessons: Sequence[Lesson]) -> int:
    with research.store.write() as session:
        return sum(insert_new(session, LessonRow, research=research.name, **vars(lesson)) for lesson in lessons)


def record_lesson(
    research: Research, generation: int, kind: str, text: str, track: int | None = None, peer: int | None = None
) -> bool:
    """False if the research has learnt it before."""
    return _save(research, [_lesson(generation, LessonKind(kind), text, track=track, peer=peer)]) == 1


def record_boundary_lessons(
    research: Research, task: Task, generation: int, evidence: Sequence[Evidence], findings: Sequence[Finding]
) -> int:
    """How many lessons this generation has added, its agents' included. Safe to repeat."""
    results = {item.result.id: item.result for item in evidence}
    # Peers' own words come first, then the clearest losses.
    negative = sorted(
        (finding for finding in findings if finding.valence is Valence.NEGATIVE),
        key=lambda finding: (finding.automatic, finding.gain or 0),
    )
    drawn = [_of_finding(finding, results.get(finding.result or ""), task) for finding in negative]
    distinct: dict[str, Lesson] = {}
    for lesson in filter(None, (*drawn, *_platform_lessons(research, generation))):
        distinct.setdefault(lesson.id, lesson)
    of_kind = (islice((one for one in distinct.values() if one.kind is kind), MAX_OF_A_KIND) for kind in LessonKind)
    _save(research, [lesson for lessons in of_kind for lesson in lessons])
    return len(read_lessons(research, LESSON.generation == generation, LESSON.origin.is_(None)))


def _of_finding(finding: Finding, result: Result | None, task: Task) -> Lesson | None:
    idea = finding.mechanism[:IDEA_CHARACTERS] + "…" * (len(finding.mechanism) > IDEA_CHARACTERS)
    parent = result.parents[0] if result and result.parents else None
    source: dict[str, Any] = {"track": finding.track, "finding": finding.id, "parent": parent}
    if not finding.automatic:
        return _lesson(finding.generation, LessonKind.NEGATIVE, finding.mechanism, **source, peer=finding.peer)
    if result and result.error:
        gist = error_gist(result.error)
        text = f"{result.status}: {gist} (when trying: {idea})"
        return _lesson(finding.generation, LessonKind.ERROR, text, _NUMBER.sub("#", gist), **source)
    if finding.gain is None or (result and result.replicate):
        return None
    text = f"{task.primary} {task.sign * finding.gain:+.4g}, no better than its parent: {idea}"
    return _lesson(finding.generation, LessonKind.NEGATIVE, text, finding.mechanism, **source)


def _platform_lessons(research: Research, generation: int) -> Iterator[Lesson]:
    attempts, peers = AttemptRow.table().c, PeerRow.table().c
    place = {"research": research.name, "generation": generation}
    endings = select(attempts.ending).filter_by(**place, sealed_in=None).distinct()
    broken = select(peers.track, peers.error).filter_by(**place).where(peers.error.is_not(None))
    with research.store.read() as session:
        seen = set(session.connection().scalars(endings))
        causes = session.connection().execute(broken.order_by(peers.track, peers.peer)).all()
    for ending, text in _PLATFORM_PROBLEMS.items():
        if ending in seen:
            yield _lesson(generation, LessonKind.PLATFORM, text)
    for track, error in causes:
        text = f"A peer broke off its work: {error_gist(error)}"
        yield _lesson(generation, LessonKind.PLATFORM, text, _NUMBER.sub("#", text), track=track)


def _newest_first(research: Research, *conditions: ColumnElement[bool]) -> Select[Any]:
    query = select(*(LESSON[field.name] for field in fields(Lesson)))
    return query.where(LESSON.research == research.name, *conditions).order_by(LESSON.generation.desc(), LESSON.id)


def read_lessons(research: Research, *conditions: ColumnElement[bool]) -> list[Lesson]:
    rows = research.store.fetch(_newest_first(research, *conditions))
    return [typed(Lesson, row) for row in as_dicts(rows)]


def lesson_rows(research: Research) -> list[dict[str, Any]]:
    lessons = sorted(read_lessons(research), key=lambda lesson: lesson.generation)
    return [asdict(lesson) | {"kind": lesson.kind.value} for lesson in lessons]


def copy_lessons(old: Research, new: Research) -> int:
    """Generation 0 of the new research is shown them. Safe to repeat."""
    unlinked = (replace(one, generation=0, track=None, peer=None, finding=None) for one in read_lessons(old))
    return _save(new, [replace(lesson, origin=lesson.origin or old.name) for lesson in unlinked])


@lru_cache(maxsize=4 * SHORTLIST)
def _words(text: str) -> list[str]:
    """Cut to five letters, which is stemming enough to match "regularise" with "regularization"."""
    return list(dict.fromkeys(word[:5] for word in re.findall(r"[^\W\d_]{3,}", text[:4000].lower())))


def relevant_lessons(
    research: Research, generation: int, about: str, count: int, parents: Collection[str] = ()
) -> list[Lesson]:
    """Of those learnt before `generation`, the ones that share the rarest words with `about`, or one of `parents`."""
    known = or_(LESSON.generation < generation, LESSON.origin.is_not(None))
    wanted = _words(about)[:MAX_QUERY_WORDS]
    mentions = [func.lower(LESSON.text).contains(word) for word in wanted if len(word) > 3]
    shortlist = {
        lesson.id: lesson
        for condition in (known, known & or_(LESSON.parent.in_(list(parents)), *mentions))
        for lesson in research.store.fetch(_newest_first(research, condition).limit(SHORTLIST))
    }
    shared = {key: sorted(set(_words(lesson.text)).intersection(wanted)) for key, lesson in shortlist.items()}
    frequency = Counter(word for words in shared.values() for word in words)

    def rank(lesson: Any) -> tuple[float, int, str]:
        rarity = sum(math.log(1 + len(shortlist) / frequency[word]) for word in shared[lesson.id])
        # Someone chose to write it, or it can strike any idea.
        general = lesson.peer is not None or lesson.kind != LessonKind.NEGATIVE
        return -(rarity + 2 * (lesson.parent in parents) + general), -lesson.generation, lesson.id

    return [typed(Lesson, row) for row in as_dicts(sorted(shortlist.values(), key=rank)[:count])]
