"""The boundary marker: sealing a generation's rows, and the commit."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sqlalchemy import Table, or_, select, update
from sqlmodel import Session

from praxist_pipeline.errors import Corrupt
from praxist_pipeline.files import canonical_json, digest_bytes, digest_json, readable_json, write_atomically
from praxist_pipeline.store.leases import Lease
from praxist_pipeline.store.queries import as_dicts
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables import all_tables
from praxist_pipeline.store.tables.base import now
from praxist_pipeline.store.tables.lifecycle import GenerationRow, GenerationState

MARKER_FORMAT = 1

Seal = dict[str, dict[str, str]]
"""For each table, the digest of each row that a marker covers, by the row's key."""


def sealed_tables() -> list[Table]:
    return [table for _, table in sorted(all_tables().tables.items()) if "sealed_in" in table.c]


def row_digests(session: Session, table: Table, research: str, sealed_in: int | None) -> dict[str, str]:
    key = key_columns(table)
    rows = session.connection().execute(select(table).filter_by(research=research, sealed_in=sealed_in))
    return {row_key(row, key): row_digest(row) for row in as_dicts(rows.all())}


def key_columns(table: Table) -> list[str]:
    return [column.name for column in table.primary_key if column.name != "research"]


def row_key(row: Mapping[Any, Any], columns: Iterable[str]) -> str:
    return "/".join([str(row[name]) for name in columns])


def row_digest(row: Mapping[Any, Any]) -> str:
    # Empty columns are left out, so that a migration can add one without breaking a seal.
    return digest_json({name: value for name, value in row.items() if value is not None})


def _settled(table: Table, generation: GenerationRow) -> Iterator[Any]:
    """Which of a table's unsealed rows can no longer change."""
    columns = table.c
    if "generation" in columns:
        yield or_(columns.generation.is_(None), columns.generation <= generation.number)
    if "arrival" in columns:
        yield columns.arrival + 0 <= generation.cutoff
    for last_written in ("ending", "outcome"):
        if last_written in columns:
            yield columns[last_written].is_not(None)


def _seal(session: Session, generation: GenerationRow) -> Seal:
    seal: Seal = {}
    for table in sealed_tables():
        uncovered = update(table).filter_by(research=generation.research, sealed_in=None)
        session.connection().execute(uncovered.where(*_settled(table, generation)).values(sealed_in=generation.number))
        if digests := row_digests(session, table, generation.research, generation.number):
            seal[table.name] = digests
    return seal


def commit(lease: Lease, number: int, facts: Mapping[str, object]) -> dict[str, Any]:
    """Store the marker's bytes in one transaction, then publish them. Safe to repeat."""
    research = lease.research
    with research.store.write() as session:
        lease.fence(session)
        generation = session.get_one(GenerationRow, (research.name, number))
        if generation.marker is None:
            generation.committed_at = now()
            generation.marker = readable_json(_marker(research, session, generation, facts))
            generation.state = GenerationState.COMMITTED
            if session.get(GenerationRow, (research.name, number + 1)) is None:
                session.add(GenerationRow(research=research.name, number=number + 1))
        content = generation.marker
    if not research.folder.marker(number).exists():
        write_atomically(research.folder.marker(number), content)
    marker: dict[str, Any] = json.loads(content)
    return marker


def generation_facts(row: Mapping[str, Any]) -> dict[str, object]:
    """What a marker repeats of its generation's row."""
    return {
        "research": row["research"],
        "generation": row["number"],
        **{name: row[name] for name in ("close_reason", "cutoff", "started_by", "active_seconds")},
        "committed_at": row["committed_at"] and row["committed_at"].isoformat(),
    }


def _marker(
    research: Research, session: Session, generation: GenerationRow, facts: Mapping[str, object]
) -> dict[str, object]:
    previous = session.get(GenerationRow, (research.name, generation.number - 1))
    seal = _seal(session, generation)
    return {
        "format": MARKER_FORMAT,
        **generation_facts(generation.model_dump()),
        **facts,
        "digests": {
            "task": research.fingerprint.digest,
            "context": digest_json(generation.context),
            "seal": research.write_blob(canonical_json(seal)),
            **{table: digest_json(rows) for table, rows in seal.items()},
        },
        "previous_marker": digest_bytes(previous.marker) if previous and previous.marker else None,
    }


def read_marker(research: Research, number: int) -> dict[str, Any]:
    marker: dict[str, Any] = json.loads(research.generation(number).marker or b"{}")
    return marker


def check_published(research: Research, numbers: range) -> None:
    """Any missing or differing marker of a committed generation is corruption."""
    table = GenerationRow.table()
    query = select(table.c.number, table.c.marker).where(
        table.c.research == research.name, table.c.number.between(numbers.start, numbers.stop - 1)
    )
    with research.store.read() as session:
        stored = {row.number: row.marker for row in session.connection().execute(query)}
    for number in numbers:
        path = research.folder.marker(number)
        if not path.exists() or path.read_bytes() != stored.get(number):
            raise Corrupt(f"{path} is missing or differs from the store. Run `prax verify {research.name}`.")
