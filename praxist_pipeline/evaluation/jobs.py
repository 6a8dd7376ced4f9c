"""What the scheduler asks of an executor, and what it gets back."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Protocol

from praxist_pipeline.evaluation.owner.record import AttemptFiles
from praxist_pipeline.task.freezing import FrozenTask
from praxist_pipeline.task.trees import FileRef

RETRY_EXIT_STATUS = 75
CHECKPOINT_READY_FILE = "READY"


@dataclass(frozen=True)
class Job:
    """One attempt at evaluating a variant, or at running a scratch command in a copy of one."""

    token: str
    """Unique to the attempt and safe as a file name."""
    frozen: FrozenTask
    changes: Mapping[str, FileRef | None]
    """The variant's difference from the baseline. Content lies at `frozen.folder.blob(digest)`."""
    folder: Path
    """Kept with the result: `output/`, `checkpoint/` and `<token>/`, which holds this attempt's `log`."""
    stage: str = ""
    seed: int = 0
    gpus: tuple[str, ...] = ()
    scratch: str | None = None
    """A shell command to run in the variant instead of the evaluator. It sees no task folder or private file."""
    timeout_seconds: float | None = None
    """Default: the evaluator's."""

    @cached_property
    def files(self) -> AttemptFiles:
        return AttemptFiles(os.path.realpath(self.folder), self.token)


class Ending(StrEnum):
    EXITED = "exited"
    TIMEOUT = "timeout"
    LIMIT = "limit"
    """Ended for passing the cap on memory or output."""
    CANCELLED = "cancelled"
    LOST = "lost"
    """Its owner process or worker vanished without an outcome. No fault of the variant."""
    DISK_FULL = "disk_full"


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    started_at: datetime
    finished_at: datetime
    exit_status: int | None = None
    """Negative for a signal."""
    summary: bytes | None = None
    """As written, unparsed. Set only after exit status 0."""
    error: str | None = None
    """The cause, with the end of the output. None only after exit status 0 with a summary in hand, or none due."""
    log_tail: str = field(default="", repr=False)
    checkpoint_ready: bool = False
    """This attempt wrote `{checkpoint}/READY`."""

    @property
    def seconds(self) -> float:
        return max(0.0, (self.finished_at - self.started_at).total_seconds())


@dataclass(frozen=True)
class Capacity:
    slots: int
    gpus: tuple[str, ...] = ()
    """Devices for the scheduler to hand out. Empty where the executor assigns them itself."""


class Executor(Protocol):
    async def capacity(self, frozen: FrozenTask) -> Capacity:
        """How many evaluations may run at once, now. Zero means wait."""

    async def run(self, job: Job) -> Outcome:
        """Start the attempt. Cancelling this coroutine, or killing the process, leaves it running."""

    async def adopt(self, job: Job) -> Outcome:
        """The outcome of an attempt that an earlier `run` may have started, in any process; LOST if there is none."""

    async def cancel(self, job: Job) -> None:
        """End the attempt and keep its checkpoint. Its `run` or `adopt` then returns."""

    def forget(self, job: Job) -> None:
        """The outcome is in the store; drop what was kept for adoption."""

    async def close(self) -> None:
        """Let go of idle processes and connections. Running attempts go on."""
