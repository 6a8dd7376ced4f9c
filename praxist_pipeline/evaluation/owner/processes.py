"""Finding, measuring and ending the descendants of a process."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import contextlib
import os
import resource
import signal

PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
RLIMIT_LOCKS = 10
LARGE_PRIME = (1 << 62) - 57
# As signal.signal, less its enums: in a fork, each page that Python touches must be copied.
handle, BY_DEFAULT = _signal.signal, _signal.SIG_DFL
_LISTS_CHILDREN = os.path.exists(f"/proc/self/task/{os.getpid()}/children")


def _read(path: str) -> bytes:
    """Empty once the process is gone."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


def _numbered(folder: str) -> list[int]:
    try:
        return [int(name) for name in os.listdir(folder) if name.isdigit()]
    except OSError:
        return []


def status_field(pid: int, name: bytes) -> int:
    """0 once the process is gone."""
    rest = _read(f"/proc/{pid}/status").partition(b"\n" + name + b":")[2].split(None, 1)
    return int(rest[0]) if rest else 0


def children(pid: int) -> list[int]:
    if not _LISTS_CHILDREN:
        return [other for other in _numbered("/proc") if status_field(other, b"PPid") == pid]
    threads = _numbered(f"/proc/{pid}/task")
    return [int(child) for thread in threads for child in _read(f"/proc/{pid}/task/{thread}/children").split()]


def descendants(pid: int) -> list[int]:
    found = children(pid)
    for parent in found:
        found.extend(children(parent))
    return found


def is_descendant(pid: int) -> bool:
    while pid > 1:
        pid = status_field(pid, b"PPid")
        if pid == os.getpid():
            return True
    return False


def open_files(pids: list[int]) -> set[str]:
    found = set()
    for pid in pids:
        for descriptor in _numbered(f"/proc/{pid}/fd"):
            with contextlib.suppress(OSError):
                found.add(os.readlink(f"/proc/{pid}/fd/{descriptor}"))
    return found


def kill_tree(pid: int) -> None:
    for victim in (pid, *descendants(pid)):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(victim, signal.SIGKILL)


def end_descendants() -> None:
    """Returns when none is left. As a subreaper, this process inherits whatever escapes a round."""
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                remaining = children(os.getpid())
                for child in remaining:
                    kill_tree(child)
                if remaining or not _LISTS_CHILDREN:
                    os.waitpid(-1, 0)


def _mark(name: str) -> int:
    return 1 << 62 | int.from_bytes(os.fsencode(name), "big") % LARGE_PRIME


def mark_self(name: str) -> None:
    """Descendants inherit the mark: it is a resource limit that Linux no longer uses."""
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(RLIMIT_LOCKS, (_mark(name),) * 2)


def kill_marked(name: str) -> None:
    """For when the owner and its launcher were both killed."""
    mark = b" %d " % _mark(name)
    for pid in _numbered("/proc"):
        if mark in _read(f"/proc/{pid}/limits"):
            kill_tree(pid)


def resident_bytes(pids: list[int]) -> int:
    """Quick, but counts shared pages once per process, and mapped files too."""
    return PAGE_BYTES * sum(int((_read(f"/proc/{pid}/statm") or b"0 0").split()[1]) for pid in pids)


def own_bytes(pids: list[int], shared_files: int) -> int:
    """Memory that the system cannot take back, each page counted once."""
    anonymous = shared = 0
    for pid in pids:
        lines = [line.split() for line in _read(f"/proc/{pid}/smaps_rollup").splitlines()[1:]]
        sizes = {line[0]: int(line[1]) << 10 for line in lines}
        # A process can hide its map, but not its size.
        anonymous += sizes[b"Pss_Anon:"] if b"Pss_Anon:" in sizes else resident_bytes([pid])
        shared += sizes.get(b"Pss_Shmem:", 0)
    return anonymous + max(shared, shared_files)


def exit_status(wait_status: int) -> int:
    return -os.WTERMSIG(wait_status) if os.WIFSIGNALED(wait_status) else os.WEXITSTATUS(wait_status)


def wake_on_child_exit() -> int:
    """A descriptor that becomes readable when a child ends."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    return reader
