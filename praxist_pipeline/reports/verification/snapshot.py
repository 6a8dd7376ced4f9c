"""The record as of one instant, read so that no damage to it can stop the reading."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, or_, select
from sqlalchemy.exc import SQLAlchemyError

from praxist_pipeline.store.markers import key_columns, row_key, sealed_tables
from praxist_pipeline.store.queries import as_dicts, in_chunks
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.evidence import VariantRow
from praxist_pipeline.store.tables.lifecycle import GenerationRow, ResearchRow
from praxist_pipeline.store.tables.money import AccountRow, FundRow, LedgerRow, SpendRow

Values = dict[str, Any]
"""One row. It may have been damaged, so it is given no type that would promise otherwise."""
_UNREADABLE = (SQLAlchemyError, ValueError, TypeError, RecursionError)


@dataclass
class Snapshot:
    research: Research
    generation: int | None
    track: int | None
    published: set[int]
    """The generations whose marker file was there before the database was read."""
    row: Values = field(default_factory=dict)
    generations: dict[int, Values] = field(default_factory=dict)
    markers: dict[int, Values] = field(default_factory=dict)
    tables: dict[str, dict[str, Values]] = field(default_factory=dict)
    """Sealed tables by name, and their rows by key."""
    totals: dict[str, dict[str, Values]] = field(default_factory=dict)
    users_ledger: list[Values] = field(default_factory=list)
    """The entries of this research's users, in every research."""
    unreadable: list[str] = field(default_factory=list)

    def rows(self, table: str) -> dict[str, Values]:
        """Less those of other tracks than the one asked about."""
        rows, column = self.tables[table], "number" if table == "track" else "track"
        if self.track is None:
            return rows
        return {key: row for key, row in rows.items() if row.get(column) in (None, self.track)}

    def markers_in_scope(self) -> dict[int, Values]:
        return {number: marker for number, marker in self.markers.items() if self.generation in (None, number)}


def guarded(subject: str, problems: Iterable[str]) -> list[str]:
    """A damaged record can break a check in any way, and that is a finding too."""
    found: list[str] = []
    try:
        for problem in problems:
            found.append(problem)
    except Exception as error:  # noqa: BLE001
        found.append(f"{subject} could not be checked: {_cause(error)}")
    return found


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(getattr(error, 'orig', error)).split())[:300]}"


def take_snapshot(research: Research, generation: int | None, track: int | None) -> Snapshot:
    folders = (path.parent.name for path in research.folder.root.glob(f"gen_*/{research.folder.marker(0).name}"))
    published = {int(name[4:]) for name in folders if re.fullmatch(r"gen_[0-9]+", name)}
    snapshot = Snapshot(research, generation, track, published)
    with research.store.engine.connect() as connection:
        if research.store.url:  # a transaction on SQLite sees one instant already
            connection.execution_options(isolation_level="REPEATABLE READ")
        reader = _Reader(connection, snapshot)
        reader.read_lifecycle()
        reader.read_sealed_tables()
        if generation is None:
            reader.read_totals()
    return snapshot


@dataclass(frozen=True)
class _Reader:
    connection: Connection
    snapshot: Snapshot

    def read_lifecycle(self) -> None:
        snapshot, researches = self.snapshot, ResearchRow.table()
        snapshot.row = next(iter(self._read(researches, researches.c.name == snapshot.research.name).values()), {})
        snapshot.generations = {row["number"]: row for row in self._own(GenerationRow.table()).values()}
        for number, row in snapshot.generations.items():
            if row["marker"] is not None:
                snapshot.unreadable += guarded(f"The store's copy of marker {number}", self._parse_marker(row))

    def _parse_marker(self, row: Values) -> Iterator[str]:
        marker = json.loads(row["marker"].decode())
        if {"task", "context", "seal"} <= marker["digests"].keys() and isinstance(row["number"], int):
            self.snapshot.markers[row["number"]] = marker
        else:
            yield f"The store's copy of marker {row['number']} lacks its digests."

    def read_sealed_tables(self) -> None:
        tables, number = self.snapshot.tables, self.snapshot.generation
        for table in sealed_tables():
            places = [table.c[name] == number for name in ("sealed_in", "generation") if name in table.c]
            tables[table.name] = self._own(table) if number is None else self._own(table, or_(*places))
        variants = VariantRow.table()
        named = {row["variant"] for row in tables["result"].values() if isinstance(row["variant"], str)}
        for chunk in in_chunks(named - tables[variants.name].keys()):
            tables[variants.name] |= self._own(variants, variants.c.digest.in_(chunk))

    def read_totals(self) -> None:
        accounts, funds, ledger = AccountRow.table(), FundRow.table(), LedgerRow.table()
        users = select(ledger.c.user).where(ledger.c.research == self.snapshot.research.name)
        self.snapshot.totals = {
            "spend": self._own(SpendRow.table()),
            "account": self._read(accounts, accounts.c.user.in_(users)),
            "fund": self._read(funds, funds.c.user.in_(users)),
        }
        self.snapshot.users_ledger = list(self._read(ledger, ledger.c.user.in_(users)).values())

    def _own(self, table: Table, *conditions: ColumnElement[bool]) -> dict[str, Values]:
        return self._read(table, table.c.research == self.snapshot.research.name, *conditions)

    def _read(self, table: Table, *conditions: ColumnElement[bool]) -> dict[str, Values]:
        key = key_columns(table)
        try:
            return {row_key(row, key): row for row in self._fetch(select(table).where(*conditions))}
        except _UNREADABLE:
            found: dict[str, Values] = {}
            self.snapshot.unreadable += guarded(f"The table {table.name}", self._one_by_one(table, conditions, found))
            return found

    def _one_by_one(
        self, table: Table, conditions: Iterable[ColumnElement[bool]], found: dict[str, Values]
    ) -> Iterator[str]:
        for identity in self._fetch(select(*table.primary_key).where(*conditions)):
            key = row_key(identity, key_columns(table))
            try:
                (found[key],) = self._fetch(select(table).filter_by(**identity))
            except _UNREADABLE as error:
                yield f"The {table.name} row {key} cannot be read: {_cause(error)}"

    def _fetch(self, query: Any) -> list[Values]:
        with self.connection.begin_nested():  # so that a failure leaves PostgreSQL's transaction usable
            return list(as_dicts(self.connection.execute(query).all()))
