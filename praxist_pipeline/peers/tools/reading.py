"""The `read` and `search` tools. A search is for plain words, so no input can make it slow."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from posixpath import normpath

from pydantic import Field
from sqlalchemy import select

from praxist_pipeline.missions.lessons import relevant_lessons
from praxist_pipeline.peers.lab import Lab
from praxist_pipeline.peers.tools.documents import document_names, document_text
from praxist_pipeline.peers.tools.lookups import outside_sources
from praxist_pipeline.peers.tools.records import as_text, find_variant, finding_line
from praxist_pipeline.peers.tools.replies import once
from praxist_pipeline.peers.tools.tool import Arguments, Refused, Tool
from praxist_pipeline.peers.wording import clip, joined, section
from praxist_pipeline.store.evidence import FINDING, read_findings
from praxist_pipeline.task.schema import Task
from praxist_pipeline.task.variants import is_editable

PAGE_CHARACTERS = 10_000
MAX_MATCHES = 30
MAX_MATCHES_PER_FILE = 10
MAX_SEARCHED_CHARACTERS = 64 << 20
MAX_RECORDS = 10


class Read(Arguments):
    path: str = Field(default="", max_length=2000)
    source: str | None = None
    line: int = Field(default=1, ge=1)


class Find(Arguments):
    words: str = Field(pattern=r"\S", max_length=400)
    source: str | None = None


@dataclass(frozen=True)
class _Shelf:
    """A variant's files, or the documents. Only a listed name is ever opened."""

    names: list[str]
    text: Callable[[str], str | None]


def _shelf(lab: Lab, source: str | None) -> _Shelf:
    if source == "documents":
        folder = lab.research.folder.documents
        return _Shelf(document_names(folder), lambda name: document_text(folder / name))
    variant = find_variant(lab, source)
    names = sorted(lab.variants.files(variant), key=lambda name: not is_editable(lab.task, name))
    return _Shelf(names, lambda name: as_text(lab.variants.read(variant, name) or b""))


async def _read(lab: Lab, asked: Read, key: str) -> str:
    shelf, path = _shelf(lab, asked.source), normpath(asked.path).strip("/.") and normpath(asked.path)
    if path in shelf.names:
        text = await asyncio.to_thread(shelf.text, path)
        return f"{path} is a binary file." if text is None else _page(text.removesuffix("\n").split("\n"), asked.line)
    inside = [name.removeprefix(f"{path}/") for name in shelf.names if not path or name.startswith(f"{path}/")]
    if not inside:
        raise Refused(f"There is no file or folder {asked.path[:200]!r} here. An empty path lists what there is.")
    entries = Counter("".join(name.partition("/")[:2]) for name in inside)
    return _page([f"{name} ({n} files)" if name.endswith("/") else name for name, n in entries.items()], asked.line)


def _page(lines: list[str], first: int) -> str:
    if first > len(lines):
        raise Refused(f"It has only {len(lines)} lines.")
    shown: list[str] = []
    room = PAGE_CHARACTERS
    for line in islice(lines, first - 1, None):
        if shown and len(line) >= room:
            break
        shown.append(clip(line, PAGE_CHARACTERS))
        room -= len(line) + 1
    following = first + len(shown)
    more = f"\n[{len(lines)} lines; go on with line={following}]" if following <= len(lines) else ""
    return "\n".join(shown) + more or "It is empty."


async def _search(lab: Lab, asked: Find, key: str) -> str:
    search, words = lab.task.search, asked.words.lower().split()[:20]
    if asked.source in ("literature", "web"):
        look_up = outside_sources(search).get(asked.source)
        if look_up is None:
            raise Refused(f"This task has not turned on {asked.source} search.")
        return await once(lab, key, asked.model_dump_json(), lambda: asyncio.to_thread(look_up, search, asked.words))
    if asked.source == "lessons":
        lessons = relevant_lessons(lab.research, lab.generation + 1, asked.words, MAX_RECORDS)
        return section("The nearest lessons", (lesson.text for lesson in lessons)) or "There are no lessons yet."
    if asked.source == "findings":
        return _search_findings(lab, words)
    shelf = _shelf(lab, asked.source)
    matches = await asyncio.to_thread(lambda: list(islice(_matches(shelf, words), MAX_MATCHES + 1)))
    more = "There are more: add words." if len(matches) > MAX_MATCHES else None
    return joined(*matches[:MAX_MATCHES], more) or "No line has all of these words."


def _matches(shelf: _Shelf, words: list[str]) -> Iterator[str]:
    searched = 0
    for name in shelf.names:
        if searched > MAX_SEARCHED_CHARACTERS:
            yield f"The search stopped before {name}: there is too much text."
            return
        try:
            text = shelf.text(name) or ""
        except Refused as unreadable:
            yield f"Skipped: {unreadable}"
            continue
        searched += len(text)
        if not all(map(text.lower().__contains__, words)):
            continue
        lines = ((n, line) for n, line in enumerate(text.split("\n"), 1) if all(w in line.lower() for w in words))
        for count, (number, line) in enumerate(islice(lines, MAX_MATCHES_PER_FILE + 1)):
            if count == MAX_MATCHES_PER_FILE:
                yield f"{name} has more, from line {number} on."
            else:
                yield f"{name}:{number}: {clip(line[max(0, line.lower().find(words[0]) - 80) :].strip(), 200)}"


def _search_findings(lab: Lab, words: list[str]) -> str:
    has_words = (FINDING.mechanism.icontains(word, autoescape=True) for word in words)
    newest = select(FINDING.id).where(FINDING.research == lab.research.name, *has_words)
    newest = newest.order_by(FINDING.generation.desc(), FINDING.id).limit(MAX_RECORDS).correlate(None)
    findings = read_findings(lab.research, FINDING.id.in_(newest))
    return section("The newest that match", map(finding_line, findings)) or "No finding has all of these words."


def reading_tools(task: Task) -> tuple[Tool, Tool]:
    shelves = ["a variant (default: your parent)", *(["documents"] if task.documents else [])]
    sources = [*shelves, "findings", "lessons", *outside_sources(task.search)]
    return (
        Tool("read", f"Read a file or list a folder. source: {' or '.join(shelves)}.", Read, _read),
        Tool("search", f"Find lines with all these words (no regex). source: {', '.join(sources)}.", Find, _search),
    )
