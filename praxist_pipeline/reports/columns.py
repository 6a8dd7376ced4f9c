"""A table as typed columns, with one for each metric and parameter, and its CSV and Arrow forms."""

import csv
import io
import json
import math
import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from praxist_pipeline.garbage import without_collecting
from praxist_pipeline.reports.tables import TABLES
from praxist_pipeline.store.research import Research

if TYPE_CHECKING:
    import pyarrow

MAX_SPREAD_COLUMNS = 500
"""Evaluators may name metrics freely. Those past this many share one column of JSON."""

_JSON = json.JSONEncoder(ensure_ascii=False)
_FORMULA = re.compile(r"[\t\r\n]|\s*[-+=@－＋＝＠]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Column:
    kind: type
    values: list[Any]


@without_collecting()
def table_columns(research: Research, name: str) -> dict[str, Column]:
    table, task = TABLES[name], research.task()
    rows = table.rows(research)
    columns: dict[str, Column] = {}
    for column, kind in table.columns.items():
        values = [row[column] for row in rows]
        if kind is dict:
            columns |= _spread(column, values, list(task.parameters if column == "parameters" else task.metrics))
        else:
            columns[column] = Column(kind, values)
    return columns


def _spread(prefix: str, objects: list[dict[str, Any]], declared: list[str]) -> dict[str, Column]:
    others = Counter(key for each in objects for key in each if key not in declared)
    keys = dict.fromkeys([*declared, *sorted(key for key, _ in others.most_common(MAX_SPREAD_COLUMNS))])
    columns = {f"{prefix}.{key}": _inferred([each.get(key) for each in objects]) for key in keys}
    if len(others) > MAX_SPREAD_COLUMNS:
        rest = ({key: value for key, value in each.items() if key not in keys} for each in objects)
        columns[f"other_{prefix}"] = Column(str, [json.dumps(each) if each else None for each in rest])
    return columns


def _inferred(values: list[Any]) -> Column:
    """Text where no other type holds every value."""
    kinds = {str if type(value) is int and abs(value) >= 1 << 63 else type(value) for value in values} - {type(None)}
    return Column(kinds.pop() if len(kinds) == 1 else float if kinds <= {int, float} else str, values)


def _text(value: object) -> str:
    text = value if isinstance(value, str) else _JSON.encode(value)
    # Half a surrogate pair can come in through JSON, and UTF-8 has no form for it.
    return text if text.isascii() else text.encode(errors="replace").decode()


def as_csv(columns: dict[str, Column]) -> bytes:
    sheet = io.StringIO()
    writer = csv.writer(sheet)
    writer.writerow(columns)
    writer.writerows(zip(*(map(csv_cell, column.values) for column in columns.values()), strict=True))
    return sheet.getvalue().encode()


def csv_cell(value: object) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it. Numbers never do."""
    if value is None:
        return ""
    if type(value) is bool:
        return str(value).lower()
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return repr(value)
    text = _text(value)
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def as_arrow(columns: dict[str, Column]) -> "pyarrow.Table":
    import pyarrow

    forms: dict[type, tuple[Any, Any]] = {
        str: (pyarrow.string(), _text),
        int: (pyarrow.int64(), int),
        float: (pyarrow.float64(), float),
        bool: (pyarrow.bool_(), bool),
        list: (pyarrow.list_(pyarrow.string()), lambda items: [*map(_text, items)]),
        datetime: (pyarrow.timestamp("us", "UTC"), datetime.fromisoformat),
    }
    arrays = {}
    for name, column in columns.items():
        arrow_type, convert = forms[column.kind]
        arrays[name] = pyarrow.array([None if each is None else convert(each) for each in column.values], arrow_type)
    return pyarrow.table(arrays)


def as_parquet(columns: dict[str, Column]) -> bytes:
    import pyarrow.parquet

    file = io.BytesIO()
    pyarrow.parquet.write_table(as_arrow(columns), file)
    return file.getvalue()
