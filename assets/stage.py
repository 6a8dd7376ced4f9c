"""What a stage is, and running one at most once per generation."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd
import pandera.pandas as pa
from pydantic_core import to_json

from praxist_pipeline.errors import Halt, InvalidInput, WrongState
from praxist_pipeline.evidence.schemas import violations
from praxist_pipeline.files import digest_bytes
from praxist_pipeline.home import partition_key
from praxist_pipeline.reports.status_file import write_status_file
from praxist_pipeline.resources.generation import Generation
from praxist_pipeline.store.codec import plain, typed
from praxist_pipeline.store.receipts import finished_stages, read_receipt, save_receipt
from praxist_pipeline.task.schema import Task

PREVIEW_ROWS = 12
PREVIEW_CHARACTERS = 200

Fact = bool | int | float | str | None


@dataclass(frozen=True)
class StageResult:
    table: pd.DataFrame
    facts: Mapping[str, Fact] = field(default_factory=dict)
    """Counts and short values. Dagster plots the numbers across partitions."""
    version: str | None = None
    """Default: the digest of the table."""


@dataclass(frozen=True)
class Receipt:
    """What a stage reports. A committed partition reports it again, unchanged."""

    version: str
    rows: int
    columns: dict[str, str]
    preview: list[dict[str, Any]]
    facts: dict[str, Fact]
    violations: list[str]


Body = Callable[[Generation], StageResult | None]
Runs = Literal["once", "until committed", "always"]


@dataclass(frozen=True)
class Stage:
    name: str
    body: Body
    """Returns None when the generation stays open and nothing downstream should run."""
    after: tuple[str, ...]
    description: str
    schema: Callable[[Task], pa.DataFrameSchema] | None
    runs: Runs
    wanted: Callable[[Task], bool]


def stage(
    *,
    after: Sequence[str],
    description: str,
    schema: Callable[[Task], pa.DataFrameSchema] | None = None,
    runs: Runs = "once",
    wanted: Callable[[Task], bool] = lambda task: True,
) -> Callable[[Body], Stage]:
    return lambda body: Stage(body.__name__, body, tuple(after), description, schema, runs, wanted)


def run_stage(stage: Stage, generation: Generation, stages: Mapping[str, Stage]) -> Receipt | None:
    committed = generation.scope.wait_for_turn(generation.name, generation.number)
    research, number = generation.research, generation.number
    finished = finished_stages(research, number)
    if stage.name in finished and (stage.runs == "once" or (committed and stage.runs == "until committed")):
        return typed(Receipt, read_receipt(research, number, stage.name))
    if not committed:
        _require_upstream(stage, generation, stages, finished)
    try:
        result = stage.body(generation)
    except (Halt, InvalidInput) as fault:
        if not committed:  # a run that the daemon launched has no terminal, so its team learns the cause here
            research.update_generation(number, halted=str(fault))
            write_status_file(research)
        raise
    if result is None:
        return None
    receipt = _receipt_for(result, violations(stage.schema(generation.task), result.table) if stage.schema else [])
    if not receipt.violations and stage.runs != "always":
        save_receipt(research, number, stage.name, plain(receipt))
    return receipt


def _require_upstream(stage: Stage, generation: Generation, stages: Mapping[str, Stage], finished: set[str]) -> None:
    """Also what makes a failed check block the boundary when someone materializes the boundary alone."""
    for name in stage.after:
        if name not in finished and stages[name].wanted(generation.research.task(generation.number)):
            raise WrongState(
                f"{stage.name} needs {name} of {partition_key(generation.number)}, which has not been materialized "
                "or failed its check. Materialize the whole group."
            )


def _receipt_for(result: StageResult, found: list[str]) -> Receipt:
    table = result.table
    names, rows = [*map(str, table.columns)], table.to_numpy(dtype=object).tolist()
    return Receipt(
        version=result.version or digest_bytes(to_json([names, rows])),
        rows=len(rows),
        columns=dict(zip(names, map(str, table.dtypes), strict=True)),
        preview=[dict(zip(names, map(_brief, row), strict=True)) for row in rows[:PREVIEW_ROWS]],
        facts=dict(result.facts),
        violations=found,
    )


def _brief(value: object) -> object:
    if isinstance(value, str) and len(value) > PREVIEW_CHARACTERS:
        return value[: PREVIEW_CHARACTERS - 1] + "…"
    return None if isinstance(value, float) and not math.isfinite(value) else value
