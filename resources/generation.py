"""One generation as its stages see it. What several stages read is read once."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from praxist_pipeline.cohort.loop import with_scheduler
from praxist_pipeline.cohort.scheduler import Scheduler
from praxist_pipeline.resources.scope import RunScope
from praxist_pipeline.store.boundary import BoundaryView
from praxist_pipeline.store.leases import Lease
from praxist_pipeline.store.research import Research
from praxist_pipeline.task.schema import Task

T = TypeVar("T")


@dataclass
class Generation:
    scope: RunScope
    name: str
    number: int

    @property
    def research(self) -> Research:
        return self.scope.research(self.name)

    @property
    def lease(self) -> Lease:
        return self.scope.leases[self.name]

    @cached_property
    def task(self) -> Task:
        """As declared, so it must not be read before `inherited_state` has run."""
        return self.research.task(self.number)

    @cached_property
    def view(self) -> BoundaryView:
        return BoundaryView(self.research, self.task, self.number)

    @property
    def final(self) -> int:
        """The generation that ends this run."""
        final = self.scope.final_generation
        return self.research.row().planned - 1 if final is None else final

    def with_scheduler(self, use: Callable[[Scheduler], Coroutine[Any, Any, T]]) -> T:
        return with_scheduler(self.lease, self.task, self.scope.executors(self.task), self.number, use)


def cancel_late_work(scope: RunScope) -> None:
    """An interrupt during a boundary finds no scheduler, yet late work may be running."""
    for name, lease in scope.leases.items():
        Generation(scope, name, lease.research.committed()).with_scheduler(Scheduler.cancel_running)
