"""Running a coding agent's command in a copy of a variant, supervised and isolated like an evaluation."""

import asyncio
import contextlib
import fcntl
import os
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from praxist_pipeline.errors import InvalidInput
from praxist_pipeline.evaluation.capacity import memory_bytes
from praxist_pipeline.evaluation.isolation import require_isolation
from praxist_pipeline.evaluation.jobs import Job, Outcome
from praxist_pipeline.evaluation.local import disk_full, request_for, settled
from praxist_pipeline.evaluation.outcomes import log_tail, outcome_of
from praxist_pipeline.evaluation.owner import folders
from praxist_pipeline.evaluation.owner.record import AttemptFiles, Record
from praxist_pipeline.evaluation.plans import Purpose
from praxist_pipeline.evaluation.pools import pool_for
from praxist_pipeline.files import digest_bytes
from praxist_pipeline.task.freezing import FrozenTask
from praxist_pipeline.task.runtimes import CommandRuntime
from praxist_pipeline.task.trees import FileRef, list_files
from praxist_pipeline.task.variants import MAX_VARIANT_BYTES

MAX_HYPOTHESIS_BYTES = 1 << 20
EXCHANGED = {"prompt": "prompt.md", "hypothesis": "hypothesis.txt", "mcp_config": "mcp.json"}


class WrittenFile(NamedTuple):
    content: bytes
    executable: bool


@dataclass(frozen=True)
class AgentRun:
    outcome: Outcome
    """Its `error` is None only if the agent exited 0 and its files could be taken."""
    hypothesis: str = ""
    """What it wrote to {hypothesis}, if anything."""
    files: Mapping[str, WrittenFile | None] = field(default_factory=dict)
    """What differs from the parent, less git-ignored files. None is a file deleted, or replaced by a link."""


async def run_agent(
    frozen: FrozenTask,
    parent: Mapping[str, FileRef | None],
    prompt: str,
    *,
    mcp_config: str = '{"mcpServers": {}}',
    timeout_seconds: float | None = None,
) -> AgentRun:
    """Run `runtime.command` on the baseline plus the `parent` changes. It ends if this is cancelled or killed."""
    runtime = frozen.task.runtime
    if not isinstance(runtime, CommandRuntime):
        raise InvalidInput("The task has no runtime.command.")
    require_isolation(frozen.task)
    pool = pool_for(frozen, Purpose.AGENT, memory_bytes() // 2)
    seconds = timeout_seconds or runtime.timeout_seconds
    try:
        with _own_folder(frozen) as folder:
            job = Job(secrets.token_hex(4), frozen, parent, folder, timeout_seconds=seconds)
            files = job.files
            paths = {name: os.path.join(files.exchange, file) for name, file in EXCHANGED.items()}
            os.makedirs(files.exchange)
            Path(paths["prompt"]).write_text(prompt, "utf-8", "replace")
            Path(paths["mcp_config"]).write_text(mcp_config, "utf-8")
            log = files.claim()
            try:
                vanished = "" if log is None else await pool.attempt(request_for(job, paths), log)
            finally:
                # When cancelled too: its folder goes only once the agent is gone.
                record, _ = await settled(files)
            return await asyncio.to_thread(_collect, job, files, record, vanished)
    except OSError as error:
        return AgentRun(disk_full(frozen, error))


@contextlib.contextmanager
def _own_folder(frozen: FrozenTask) -> Iterator[Path]:
    """Locked like a workspace, so that it is cleared away if this process is killed."""
    frozen.folder.work.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="agent-", dir=frozen.folder.work)).resolve()
    try:
        with (folder / "lock").open("wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield folder
    finally:
        folders.remove(str(folder))


def _collect(job: Job, files: AttemptFiles, record: Record, vanished: str) -> AgentRun:
    changes: dict[str, WrittenFile | None] = {}
    if record.cause is None:
        try:
            changes = _changes(job, Path(files.changed), record.deleted)
        except InvalidInput as problem:
            record = record._replace(cause=f"left too much behind: {problem}")
    try:
        written = folders.read_plain(os.path.join(files.exchange, EXCHANGED["hypothesis"]), MAX_HYPOTHESIS_BYTES)
    except ValueError:
        written = bytearray()
    outcome = outcome_of(record, None, log_tail(files.log) or vanished, job.frozen, Purpose.AGENT)
    return AgentRun(outcome, written.decode("utf-8-sig", "replace").replace("\0", "").strip(), changes)


def _changes(job: Job, touched: Path, deleted: tuple[str, ...]) -> dict[str, WrittenFile | None]:
    parent = {**job.frozen.fingerprint.baseline, **job.changes}
    (touched / ".git").mkdir(exist_ok=True)  # so that no repository around the home has a say in what is ignored
    paths = list_files(touched) | {name: touched / name for name in parent if os.path.isfile(touched / name)}
    if sum(path.stat().st_size for path in paths.values()) > MAX_VARIANT_BYTES:
        raise InvalidInput(f"its files hold more than {MAX_VARIANT_BYTES >> 20} MiB")
    changes: dict[str, WrittenFile | None] = dict.fromkeys(deleted)
    for name, path in paths.items():
        file = WrittenFile(path.read_bytes(), bool(path.stat().st_mode & 0o100))
        if parent.get(name) != FileRef(digest_bytes(file.content), file.executable):
            changes[name] = file
    return changes
