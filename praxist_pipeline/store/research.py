"""One research in the store: its settings, generations, decisions and blobs."""

import difflib
import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from sqlalchemy import bindparam
from sqlmodel import Session, col, select

from praxist_pipeline.errors import Corrupt, NotFound
from praxist_pipeline.files import digest_bytes, write_atomically
from praxist_pipeline.home import ResearchFolder
from praxist_pipeline.store.codec import plain, typed
from praxist_pipeline.store.database import Store
from praxist_pipeline.store.queries import put
from praxist_pipeline.store.tables.lifecycle import (
    DecisionRow,
    GenerationRow,
    GenerationState,
    ResearchRow,
    SteeringKind,
    SteeringRow,
)
from praxist_pipeline.task.freezing import Fingerprint, FrozenTask
from praxist_pipeline.task.schema import Task
from praxist_pipeline.task.source import Locations

T = TypeVar("T")

_GENERATIONS, _DECISIONS, _STEERING = GenerationRow.table().c, DecisionRow.table().c, SteeringRow.table().c
_LAST_COMMITTED = (
    select(_GENERATIONS.number)
    .where(_GENERATIONS.research == bindparam("research"), _GENERATIONS.state == GenerationState.COMMITTED.value)
    .order_by(_GENERATIONS.number.desc())
    .limit(1)
)
_UPDATE_GENERATION = (
    GenerationRow.table()
    .update()
    .where(_GENERATIONS.research == bindparam("of"), _GENERATIONS.number == bindparam("generation"))
)
_DECISION = select(_DECISIONS.body).where(
    *(column == bindparam(column.name) for column in DecisionRow.table().primary_key)
)
_STEERING_AFTER = (
    SteeringRow.table()
    .select()
    .where(_STEERING.research == bindparam("research"), _STEERING.number > bindparam("after"))
    .order_by(_STEERING.number)
)


@lru_cache(maxsize=16)
def _decoded(kind: type, body: str) -> Any:
    """A boundary's stages, and then the next generation, read the same few decisions over and over."""
    return typed(kind, json.loads(body))


def research_names(store: Store) -> list[str]:
    with store.read() as session:
        return list(session.exec(select(ResearchRow.name).order_by(col(ResearchRow.name))))


def open_research(store: Store | None, name: str) -> "Research":
    names = research_names(store) if store else []
    if store is None or name not in names:
        nearest = difflib.get_close_matches(name, names, n=1)
        hint = f'Did you mean "{nearest[0]}"?' if nearest else "`prax status` lists them; `prax run TASK` creates one."
        raise NotFound(f'There is no research "{name}". {hint}')
    return Research(store, name)


@dataclass(frozen=True)
class Research:
    store: Store
    name: str

    @cached_property
    def folder(self) -> ResearchFolder:
        return ResearchFolder.of(self.store.home, self.name)

    def row(self) -> ResearchRow:
        with self.store.read() as session:
            return session.get_one(ResearchRow, self.name)

    def lock(self, session: Session) -> ResearchRow:
        """Every change to the research's rounds takes this row first, so they happen one at a time."""
        return session.get_one(ResearchRow, self.name, with_for_update=True)

    @cached_property
    def seed(self) -> int:
        return self.row().seed

    @cached_property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint.model_validate_json(self.read_blob(self.row().task_digest))

    def task(self, generation: int | None = None) -> Task:
        """The settings that a generation declared, else those that the next will."""
        context = None if generation is None else self.generation(generation).context
        return Task.model_validate(context["task"] if context else self.row().task)

    def frozen(self, task: Task) -> FrozenTask:
        return FrozenTask(task, self.folder, Locations.model_validate(self.row().locations), self.fingerprint)

    def generation(self, number: int) -> GenerationRow:
        with self.store.read() as session:
            row = session.get(GenerationRow, (self.name, number))
        if row is None:
            raise NotFound(f"{self.name} has no generation {number} yet.")
        return row

    def generations(self) -> list[GenerationRow]:
        query = select(GenerationRow).where(GenerationRow.research == self.name).order_by(col(GenerationRow.number))
        with self.store.read() as session:
            return list(session.exec(query))

    def committed(self) -> int:
        """How many generations are committed, which is also the number of the pending one."""
        found = self.store.fetch(_LAST_COMMITTED, research=self.name)
        if not found:
            return 0
        last: int = found[0].number
        # Publishing the file is the commit: without it, the newest generation is still pending.
        return last + 1 if self.folder.marker(last).exists() else last

    def update_generation(self, number: int, **values: object) -> None:
        with self.store.write() as session:
            session.connection().execute(_UPDATE_GENERATION, {"of": self.name, "generation": number, **values})

    def decision(self, generation: int, kind: type[T]) -> T | None:
        found = self.store.fetch(_DECISION, research=self.name, generation=generation, name=kind.__name__)
        hashable: type = kind
        return _decoded(hashable, found[0].body) if found else None

    def decided(self, generation: int, kind: type[T]) -> T:
        decision = self.decision(generation, kind)
        if decision is None:
            raise Corrupt(f"Generation {generation} of {self.name} has no {kind.__name__}. Run `prax verify`.")
        return decision

    def save_decision(self, generation: int, decision: object) -> None:
        name, body = type(decision).__name__, json.dumps(plain(decision))
        with self.store.write() as session:
            put(session, DecisionRow, research=self.name, generation=generation, name=name, body=body)

    def steering(self, kind: SteeringKind | None = None, *, after: int = 0) -> list[SteeringRow]:
        found = self.store.fetch(_STEERING_AFTER, research=self.name, after=after)
        return [SteeringRow(**row._asdict()) for row in found if kind in (None, row.kind)]

    def retracted(self) -> frozenset[str]:
        return frozenset(row.variant for row in self.steering(SteeringKind.RETRACT) if row.variant)

    def write_blob(self, content: bytes) -> str:
        digest = digest_bytes(content)
        if not self.folder.blob(digest).exists():
            write_atomically(self.folder.blob(digest), content)
        return digest

    def read_blob(self, digest: str) -> bytes:
        path = self.folder.blob(digest)
        content = path.read_bytes() if path.exists() else None
        if content is None or digest_bytes(content) != digest:
            raise Corrupt(f"{path} is missing or was changed. Run `prax verify {self.name}`.")
        return content
