"""One attempt, from its folders to its outcome."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import socket
import time
import traceback
from collections.abc import Callable
from typing import NoReturn

from . import folders, function, linux, processes
from .messages import Plan, Request, Step
from .record import DISK_FULL, NO_SPACE, AttemptFiles, Record
from .sandbox import Confinement, Sandbox
from .supervision import Limits, Log, Stop, TooMuchWritten, free_bytes, supervise
from .workspace import Room, Workspace

MAX_SUMMARY_BYTES = 4 << 20
FULL_DISK_BYTES = 1 << 20
NEARLY_FULL_DISK_BYTES = 1 << 30
PLACEHOLDER = re.compile(r"\{([a-z_:]+)\}")
PATHS = ("variant", "summary", "output", "checkpoint")


class Attempt:
    def __init__(
        self, plan: Plan, request: Request, workspace: Workspace, sandbox: Sandbox | None, log: Log, exits: int
    ) -> None:
        self._plan, self._request, self._workspace, self._sandbox = plan, request, workspace, sandbox
        self._log, self._exits = log, exits
        self._files = AttemptFiles(request.folder, request.token)
        self._kept = [self._files.exchange] if plan.agent else [self._files.output, self._files.checkpoint]
        self._denied: list[str] = []
        self._started = time.time()

    def run(self, channel: socket.socket) -> tuple[Record, bytearray | None]:
        for folder in self._kept:
            try:
                os.mkdir(folder)
            except FileExistsError:
                (folders.empty if folder == self._files.output else folders.make_plain)(folder)
        ready_before = self._ready_stamp()
        try:
            record = self._run_steps(channel)
        except Stop as stop:
            record = Record(stop.ending, self._started, time.time(), cause=stop.cause)
            if isinstance(stop, TooMuchWritten):
                self._workspace.restore()
                for folder in self._kept:
                    folders.empty(folder)
        self._log.finish()
        summary = None
        if record.exit_status == 0:
            record, summary = self._collect(record)
        if record.ending == "exited" and record.cause and self._disk_is_full():
            record = record._replace(ending="disk_full", cause=DISK_FULL)
            folders.empty(self._kept[0])
        ready = self._ready_stamp() not in (None, ready_before)
        if all([*map(folders.remove_if_empty, self._kept)]) and self._sandbox:
            self._sandbox.note_removal(self._kept)
        return record._replace(checkpoint_ready=ready, denied=tuple(self._denied)), summary

    def _run_steps(self, channel: socket.socket) -> Record:
        workspace, limits = self._workspace, None
        for step in self._plan.steps:
            if limits:
                workspace.variant.restore()
            workspace.variant.prepare(self._request.changes)
            workspace.rooms[step.name].prepare()
            if self._plan.agent:
                workspace.variant.let_the_clock_tick()
            limits = limits or self._start_the_clock()
            limits.check_cancelled()
            status = self._run_step(step, limits, {channel.fileno(): _orchestrator_left} if self._plan.agent else {})
            limits.check_disk()
            if status != 0:
                cause = f"failed in its score step, which {_how(status)}" if step.name == "score" else _how(status)
                return Record("exited", self._started, time.time(), status, cause)
        return Record("exited", self._started, time.time(), 0)

    def _start_the_clock(self) -> Limits:
        self._started = time.time()
        shared = self._sandbox.shared_memory if self._sandbox else None
        written = [self._workspace.root, *self._kept]
        return Limits(self._request.timeout_seconds, self._plan.memory_bytes, self._files.cancel, written, shared)

    def _run_step(self, step: Step, limits: Limits, handlers: dict[int, Callable[[], bool]]) -> int:
        room = self._workspace.rooms[step.name]
        with contextlib.ExitStack() as stack:
            stack.callback(self._make_plain)
            confinement = None
            if self._sandbox:
                own = [self._workspace.variant.root, *room.folders, *([room.view.root] if room.view else [])]
                confinement = self._sandbox.confinement(
                    step, own, self._kept, room.tmp, self._denied, gpus=bool(self._request.gpus)
                )
                stack.callback(confinement.close)
                stack.callback(self._sandbox.clear_shared_memory)
            start = self._starter(step, room)
            reader, writer = os.pipe()
            stack.callback(os.close, reader)
            owner, pid = os.getpid(), linux.fork()
            if pid == 0:
                self._become_the_step(owner, writer, confinement, start)
            os.close(writer)
            if confinement:
                handlers.update(confinement.handlers())
            return supervise(pid, reader, self._log, limits, self._exits, handlers)

    def _starter(self, step: Step, room: Room) -> Callable[[], int]:
        """All that can be is worked out before the fork, where memory is cheaper to touch."""
        values = {
            "variant": self._workspace.variant.root,
            "summary": room.summary,
            "output": self._files.output,
            "checkpoint": self._files.checkpoint,
            "prax:view": room.view.root if room.view else "",
            **self._request.values,
        }

        def fill(text: str) -> str:
            return PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), text)

        folder = values["prax:view" if step.starts_in_view else "variant"]
        environment = {
            "HOME": room.home,
            "TMPDIR": room.tmpdir,
            "PWD": folder,
            # joblib must list and chmod its files, which the machine's /dev/shm does not allow.
            **({"JOBLIB_TEMP_FOLDER": room.tmpdir} if self._sandbox and not self._sandbox.shared_memory else {}),
            **{
                name: value.replace("{prax:view}", values["prax:view"])
                for name, value in self._plan.environment.items()
            },
            **{f"PRAX_{name.upper()}": values[name] for name in PATHS[: 1 if self._plan.agent else None]},
            "CUDA_VISIBLE_DEVICES": self._request.gpus,
        }
        command = [fill(word) for word in step.command]
        path, _, name = fill(step.function or "").rpartition(":")
        if path:
            function.prepare(path, environment)

        def start() -> int:
            os.chdir(folder)
            if not path:
                return _execute(command, environment)
            return function.call(path, name, values, summary_due=step is self._plan.steps[-1])

        return start

    def _become_the_step(
        self, owner: int, output: int, confinement: Confinement | None, start: Callable[[], int]
    ) -> NoReturn:
        status = 126
        try:
            os.setsid()
            linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)
            if os.getppid() != owner:
                os._exit(status)
            signal.set_wakeup_fd(-1)
            processes.handle(signal.SIGCHLD, processes.BY_DEFAULT)
            os.dup2(output, 1)
            os.dup2(output, 2)
            if self._plan.agent:
                os.dup2(os.open(self._request.values["prompt"], os.O_RDONLY), 0)
            _volunteer_for_the_oom_killer()
            processes.mark_self(self._files.root)
            if confinement:
                confinement.enter()
            linux.close_all_but_standard_streams()
            status = start()
        except BaseException:  # noqa: BLE001
            traceback.print_exc()
        finally:
            os._exit(status)

    def _make_plain(self) -> None:
        for folder in self._kept:
            if removed := folders.make_plain(folder):
                names = ", ".join(removed[:10])[:500]
                self._log.note(f"links and special files were removed from {os.path.basename(folder)}: {names}")

    def _collect(self, record: Record) -> tuple[Record, bytearray | None]:
        if self._plan.agent:
            os.mkdir(self._files.changed)
            deleted = self._workspace.variant.hand_over(self._files.changed)
            folders.make_plain(self._files.changed)
            return record._replace(deleted=deleted), None
        if not self._plan.summary_due:
            return record, None
        room = self._workspace.rooms[self._plan.steps[-1].name]
        try:
            os.chmod(room.report, 0o700)
            summary = folders.read_plain(room.summary, MAX_SUMMARY_BYTES)
        except ValueError as problem:
            return record._replace(cause=f"exited with status 0, but its summary {problem}"), None
        if not summary and self._disk_is_full():
            return record._replace(cause=DISK_FULL), None
        return record, summary

    def _ready_stamp(self) -> tuple[int, int] | None:
        try:
            status = os.lstat(f"{self._files.checkpoint}/READY")
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns

    def _disk_is_full(self) -> bool:
        free = min(free_bytes(self._workspace.root), free_bytes(self._files.root))
        if free < FULL_DISK_BYTES:
            return True
        with open(self._files.log, "rb") as log:
            log.seek(max(0, os.fstat(log.fileno()).st_size - 4096))
            end = log.read()
        # It may have freed some space as it failed. Its word alone is not enough, or any variant could stop the run.
        return free < NEARLY_FULL_DISK_BYTES and any(os.strerror(number).encode() in end for number in NO_SPACE)


def _execute(command: list[str], environment: dict[str, str]) -> int:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        processes.handle(ignored_by_python, processes.BY_DEFAULT)
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        os.write(2, f"cannot start {command[0]!r}: {error.strerror}\n".encode(errors="replace"))
        return 127


def _volunteer_for_the_oom_killer() -> None:
    with contextlib.suppress(OSError):
        os.write(os.open("/proc/self/oom_score_adj", os.O_WRONLY), b"1000")


def _orchestrator_left() -> bool:
    raise Stop("cancelled", "was cancelled")


def _how(status: int) -> str:
    if status > 0:
        return f"exited with status {status}"
    names = {number.value: number.name for number in signal.Signals}
    return f"was killed by {names.get(-status, f'signal {-status}')} ({signal.strsignal(-status)})"
