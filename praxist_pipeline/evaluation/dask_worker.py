"""What runs on a Dask worker.

An attempt belongs to a node, not a worker: to the folder that the workers of one machine share. So any of them,
or one started later, can report on it.
"""

import asyncio
import contextlib
import fcntl
import os
import secrets
import shutil
import socket
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from praxist_pipeline.errors import Halt
from praxist_pipeline.evaluation import parcels
from praxist_pipeline.evaluation.capacity import memory_cap, visible_gpus
from praxist_pipeline.evaluation.jobs import Job
from praxist_pipeline.evaluation.local import POLL_SECONDS, request_cancel, settled, start
from praxist_pipeline.evaluation.owner import folders
from praxist_pipeline.evaluation.owner.record import AttemptFiles, Record
from praxist_pipeline.files import digest_bytes, write_atomically
from praxist_pipeline.home import ResearchFolder
from praxist_pipeline.task.freezing import FrozenTask
from praxist_pipeline.task.trees import FileRef

KEPT_SECONDS = 14 * 86400
WAIT_SECONDS = 2


@dataclass(frozen=True)
class Order:
    """A job, as it travels."""

    name: str
    node: str
    installation: str
    changes: Mapping[str, FileRef | None]
    small_files: list[bytes]
    stage: str
    seed: int
    scratch: str | None
    timeout_seconds: float | None
    slots: int
    memory_bytes: int
    """The worker's, which its slots share; 0 if it has no limit."""


@dataclass(frozen=True)
class Report:
    log: bytes
    """From the offset asked for."""
    record: Record | None = None
    """None until the attempt has ended and the whole log is delivered."""
    summary: bytes | None = None
    has_files: bool = False


_installed: dict[str, tuple[FrozenTask, Path]] = {}


@cache
def _home() -> Path:
    shared = Path(os.environ.get("PRAX_WORKER_DIR") or tempfile.gettempdir()).expanduser().resolve()
    home = shared / f"prax-worker-{os.getuid()}-{socket.gethostname()}"
    home.mkdir(0o700, parents=True, exist_ok=True)
    if home.lstat().st_uid != os.getuid():
        raise Halt(f"{home} belongs to another user. Set PRAX_WORKER_DIR for the worker.")
    for name in ("attempts", "incoming", "researches", "gpus"):
        (home / name).mkdir(exist_ok=True)
    with contextlib.suppress(FileExistsError):
        (home / "node").symlink_to(secrets.token_hex(8))
    return home


def _files(name: str) -> AttemptFiles:
    return AttemptFiles(str(_home() / "attempts" / name), "attempt")


def _cache(digest: str) -> ResearchFolder:
    return ResearchFolder.of(_home(), digest[:16])


async def node() -> str:
    return os.readlink(_home() / "node")


async def missing(task_digest: str, digests: list[str]) -> list[str]:
    return await asyncio.to_thread(lambda: [each for each in digests if not _cache(task_digest).blob(each).exists()])


async def receive_piece(parcel: str, offset: int, piece: bytes) -> None:
    parcels.write_piece(_home() / "incoming" / parcel, offset, piece)


async def store_blobs(parcel: str, task_digest: str) -> None:
    def store() -> None:
        with tempfile.TemporaryDirectory(dir=_home() / "incoming") as unpacked:
            parcels.unpack(_home() / "incoming" / parcel, Path(unpacked))
            for file in Path(unpacked).iterdir():
                blob = _cache(task_digest).blob(file.name)
                blob.parent.mkdir(parents=True, exist_ok=True)
                file.replace(blob)

    await asyncio.to_thread(store)


async def store_checkpoint(parcel: str, name: str) -> None:
    await asyncio.to_thread(parcels.unpack, _home() / "incoming" / parcel, _home() / "attempts" / name)


async def install(installation: str, frozen: FrozenTask, variables: dict[str, str]) -> None:
    """Rebuild the frozen task from the cached files. `variables` stand in for those that this worker lacks."""
    where, folder = frozen.locations, _cache(frozen.fingerprint.digest)
    for path in (*where.data, *(path for path in where.private if not where.inside(path)), where.interpreter):
        if not path.exists():
            raise Halt(
                f"The Dask worker on {socket.gethostname()} has no {path}. It must be at that path on every worker."
            )
    await asyncio.to_thread(_build, folder, frozen)
    declared = frozen.task.evaluator.env
    env = tuple(f"{name}={variables[name]}" if name in variables.keys() - os.environ else name for name in declared)
    task = frozen.task.model_copy(update={"evaluator": frozen.task.evaluator.model_copy(update={"env": env})})
    _installed[installation] = replace(frozen, task=task, folder=folder), frozen.folder.home


def _build(folder: ResearchFolder, frozen: FrozenTask) -> None:
    folder.root.mkdir(parents=True, exist_ok=True)
    os.utime(folder.root)
    for target, manifest in ((folder.task, frozen.fingerprint.task), (folder.baseline, frozen.fingerprint.baseline)):
        if target.exists():
            continue
        draft = Path(tempfile.mkdtemp(dir=_home() / "incoming"))
        for name, file in manifest.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder.blob(file.digest), draft / name)
            (draft / name).chmod(0o755 if file.executable else 0o644)
        try:
            draft.rename(target)
        except OSError:  # another worker of this node was quicker
            shutil.rmtree(draft)
    _remove_unused()


def _remove_unused() -> None:
    for path in [path for kind in ("attempts", "incoming", "researches") for path in (_home() / kind).iterdir()]:
        with contextlib.suppress(FileNotFoundError):
            busy = _files(path.name).running() or any(path.glob("work/*"))
            if time.time() - path.stat().st_mtime > KEPT_SECONDS and not busy:
                folders.remove(str(path))


async def attempt(order: Order) -> Report:
    """The Dask task. Dask may run it again; the second run only waits for the first."""
    if order.node != await node():
        raise LookupError("this worker's address now belongs to another node")
    frozen, their_home = _installed[order.installation]
    for content in order.small_files:
        if not (blob := frozen.folder.blob(digest_bytes(content))).exists():
            write_atomically(blob, content, durable=False)
    folder = _home() / "attempts" / order.name
    job = Job(
        "attempt", frozen, order.changes, folder, order.stage, order.seed, (), order.scratch, order.timeout_seconds
    )
    files, vanished = job.files, ""
    cap = memory_cap(frozen.task, order.slots, order.memory_bytes)
    if (log := files.claim()) is not None:
        try:
            job = replace(job, gpus=await _take_gpus(order.name, frozen.task.evaluator.resources.gpus))
            vanished = await start(job, os.dup(log), cap, hidden=(their_home,))
        finally:
            os.close(log)
    await settled(files, vanished)
    return await follow(order.name, 0, adopt=False)


async def _take_gpus(name: str, count: int) -> tuple[str, ...]:
    """Dask counts GPUs, but does not say which. One is taken while the attempt that its link names is running."""
    if not count:
        return ()
    if len(visible_gpus()) < count:
        raise Halt(
            f"The Dask worker on {socket.gethostname()} offers GPUs as a resource, but sees {len(visible_gpus())}."
        )
    # Each Slurm job numbers its own GPUs from 0.
    links = {
        gpu: _home() / "gpus" / digest_bytes(f"{os.environ.get('SLURM_JOB_ID')} {gpu}".encode())
        for gpu in visible_gpus()
    }
    while not os.path.exists(_files(name).cancel):
        with (_home() / "gpus" / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            free = [
                gpu for gpu, link in links.items() if not (link.is_symlink() and _files(os.readlink(link)).running())
            ]
            if len(free) >= count:
                for gpu in free[:count]:
                    links[gpu].unlink(missing_ok=True)
                    links[gpu].symlink_to(name)
                return tuple(free[:count])
        await asyncio.sleep(POLL_SECONDS)
    return ()


async def follow(name: str, log_offset: int, *, adopt: bool, cancel: bool = False) -> Report:
    """To adopt is to wait a moment for the end, and to bar the attempt from starting if it has not."""
    files = _files(name)
    if cancel:
        request_cancel(files)
    if adopt:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(settled(files), WAIT_SECONDS)
    found = files.read()
    log = parcels.read_piece(Path(files.log), log_offset) if os.path.exists(files.log) else b""
    if found is None or len(log) == parcels.PIECE_BYTES:
        return Report(log)
    return Report(log, *found, has_files=bool(parcels.filled(files.output, files.checkpoint)))


async def new_output(offsets: dict[str, int]) -> dict[str, bytes]:
    logs = {name: Path(_files(name).log) for name in offsets}
    grown = [name for name, log in logs.items() if log.exists() and log.stat().st_size > offsets[name]]
    return {name: parcels.read_piece(logs[name], offsets[name]) for name in grown}


async def send_piece(name: str, offset: int) -> bytes:
    """Of the parcel with an ended attempt's output and checkpoint."""
    files = _files(name)
    parcel = Path(files.root) / "parcel"
    if not parcel.exists():
        await asyncio.to_thread(parcels.pack, parcel, parcels.filled(files.output, files.checkpoint))
    return parcels.read_piece(parcel, offset)


async def discard(names: dict[str, bool]) -> None:
    """True keeps an attempt's record, which fences a start that may still be on its way."""

    def remove() -> None:
        for name, fence in names.items():
            files = _files(name)
            for path in (
                (files.output, files.checkpoint, f"{files.root}/parcel") if fence else [os.path.dirname(files.root)]
            ):
                folders.remove(path)

    await asyncio.to_thread(remove)
