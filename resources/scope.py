"""What one run holds while it lasts: the store, its leases and its way of evaluating."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from praxist_pipeline.errors import WrongState
from praxist_pipeline.evaluation.executors import executor_for
from praxist_pipeline.evaluation.jobs import Executor
from praxist_pipeline.garbage import collect_rarely
from praxist_pipeline.home import partition_key
from praxist_pipeline.missions.researches import establish, take_settings
from praxist_pipeline.store.database import Store
from praxist_pipeline.store.leases import Busy, Lease, current_lease
from praxist_pipeline.store.research import Research, open_research
from praxist_pipeline.store.tables.base import now
from praxist_pipeline.task.schema import Task
from praxist_pipeline.task.source import TaskSource, load_source

WAIT_SECONDS = 0.5

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class RunScope:
    store: Store
    holder: str
    """How a second run is told who has the research."""
    requested_at: datetime = field(default_factory=now)
    final_generation: int | None = None
    """Where `prax run` ends. A Dagster run is one partition, and the last planned one is the end."""
    dagster_run: str | None = None
    executors: Callable[[Task], Executor] = executor_for
    leases: dict[str, Lease] = field(default_factory=dict)
    failure: BaseException | None = None
    _researches: dict[str, Research] = field(default_factory=dict)
    _sources: dict[str, TaskSource] = field(default_factory=dict)

    def __post_init__(self) -> None:
        collect_rarely()

    def research(self, name: str, task_folder: Path | None = None) -> Research:
        if name not in self._researches:
            if task_folder:
                self.bring(load_source(task_folder, self.store.home))
            else:
                self._researches[name] = open_research(self.store, name)
        return self._researches[name]

    def bring(self, source: TaskSource, name: str | None = None, seed: int | None = None) -> Research:
        """The task's research. Its changed settings are taken once this run has the lease."""
        research = establish(self.store, source, name, seed)
        self._researches[research.name], self._sources[research.name] = research, source
        return research

    def take_lease(self, name: str, through: int) -> Lease:
        """Raises Busy."""
        if name not in self.leases:
            lease = self.leases[name] = Lease(self._researches[name], self.holder, through, self.dagster_run)
            if name in self._sources:
                lease.research = self._researches[name] = take_settings(lease.research, self._sources[name])
        return self.leases[name]

    def wait_for_turn(self, name: str, generation: int) -> bool:
        """Until this run owns the research with `generation` next, or that is committed. True if it is."""
        research, told = self._researches[name], False
        while True:
            other, alive = (None, False) if name in self.leases else current_lease(research)
            if (committed := research.committed()) > generation:
                return True
            if committed < generation and not (other and alive and other.through >= generation - 1):
                start = f", starting with {partition_key(committed)}" if committed < generation - 1 else ""
                raise WrongState(
                    f"Generation {generation} of {name} needs generation {generation - 1} "
                    f"({partition_key(generation - 1)}), which is not committed. Run that first{start}."
                )
            try:
                if other and alive:
                    raise Busy(other)
                if name in self.leases:
                    return False
                self.take_lease(name, generation)
            except Busy as busy:
                if not told:
                    logger.info("%s Waiting for it.", busy)
                told = True
                time.sleep(WAIT_SECONDS)

    def is_stopped(self, research: Research) -> bool:
        asked = research.row().stop_requested_at
        return asked is not None and asked > self.requested_at

    def close(self) -> None:
        for lease in self.leases.values():
            lease.release()
        self.leases.clear()
