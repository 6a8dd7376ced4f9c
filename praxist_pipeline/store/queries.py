"""Statements that several parts of the store share."""

import importlib
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Insert, delete, insert
from sqlmodel import Session

from praxist_pipeline.store.tables.base import Row

CHUNK = 500


def in_chunks(values: Collection[str]) -> Iterator[list[str]]:
    ordered = sorted(values)
    for start in range(0, len(ordered), CHUNK):
        yield ordered[start : start + CHUNK]


def as_dicts(rows: Sequence[Any]) -> Iterator[dict[str, Any]]:
    """A row's own `_asdict` looks its columns up again each time."""
    names = rows[0]._fields if rows else ()
    return (dict(zip(names, row, strict=True)) for row in rows)


def _dialect_insert(kind: type[Row], dialect: str) -> Any:
    return importlib.import_module(f"sqlalchemy.dialects.{dialect}").insert(kind.table())


@cache
def _insert_unless_present(kind: type[Row], dialect: str) -> Insert:
    statement = _dialect_insert(kind, dialect)
    unless_present: Insert = statement.on_conflict_do_nothing().execution_options(preserve_rowcount=True)
    return unless_present


def insert_new(session: Session, row_type: type[Row], /, **values: Any) -> bool:
    """False if a row with that key is already there."""
    connection = session.connection()
    return connection.execute(_insert_unless_present(row_type, connection.dialect.name), values).rowcount == 1


@cache
def _insert_or_overwrite(kind: type[Row], dialect: str) -> Insert:
    table, statement = kind.table(), _dialect_insert(kind, dialect)
    overwriting: Insert = statement.on_conflict_do_update(index_elements=table.primary_key, set_=statement.excluded)
    return overwriting


def put(session: Session, row_type: type[Row], /, **values: Any) -> None:
    """In place of the row with that key, if there is one."""
    connection = session.connection()
    connection.execute(_insert_or_overwrite(row_type, connection.dialect.name), values)


def replace_rows(session: Session, kind: type[Row], rows: Sequence[dict[str, Any]], **shared: Any) -> None:
    """Make `rows` the only unsealed ones with the `shared` values, so that a stage can run twice."""
    table, connection = kind.table(), session.connection()
    connection.execute(delete(table).filter_by(sealed_in=None, **shared))
    if rows:
        connection.execute(insert(table), [row | shared for row in rows])
