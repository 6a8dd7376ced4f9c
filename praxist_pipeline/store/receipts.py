"""Which stages of a generation have finished, and what each reported."""

from typing import Any

from sqlalchemy import bindparam, select

from praxist_pipeline.store.queries import put
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.lifecycle import ReceiptRow

_RECEIPT = ReceiptRow.table().c
_OF_A_GENERATION = _RECEIPT.research == bindparam("research"), _RECEIPT.generation == bindparam("generation")
_STAGES = select(_RECEIPT.stage).where(*_OF_A_GENERATION)
_REPORT = select(_RECEIPT.report).where(*_OF_A_GENERATION, _RECEIPT.stage == bindparam("stage"))


def finished_stages(research: Research, generation: int) -> set[str]:
    return {row.stage for row in research.store.fetch(_STAGES, research=research.name, generation=generation)}


def read_receipt(research: Research, generation: int, stage: str) -> Any:
    return research.store.fetch(_REPORT, research=research.name, generation=generation, stage=stage)[0].report


def save_receipt(research: Research, generation: int, stage: str, report: Any) -> None:
    with research.store.write() as session:
        put(session, ReceiptRow, research=research.name, generation=generation, stage=stage, report=report)
