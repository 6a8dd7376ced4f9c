"""System calls that Python does not wrap."""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys

IS_LINUX = sys.platform.startswith("linux")
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 1, 36, 38
CLOSE_RANGE = 436
# Many conda builds of Python lack these.
O_PATH, O_TMPFILE = 0o10000000, 0o20000000

libc = ctypes.CDLL(None, use_errno=True)
_syscall = libc.syscall
_prctl = libc.prctl if IS_LINUX else None
_fork = ctypes.PyDLL(None, use_errno=True).fork


def checked(result: int) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result


def syscall(*arguments: object) -> int:
    return checked(_syscall(*[ctypes.c_long(word) if isinstance(word, int) else word for word in arguments]))


def fork() -> int:
    """For a process with one thread. Python's own fork repairs the locks of others, at half the cost of the call."""
    return checked(_fork())


def prctl(option: int, value: int) -> None:
    if _prctl is not None:
        zero = ctypes.c_ulong(0)
        checked(_prctl(option, ctypes.c_ulong(value), zero, zero, zero))


def close_all_but_standard_streams() -> None:
    with contextlib.suppress(OSError):
        if IS_LINUX:
            syscall(CLOSE_RANGE, 3, (1 << 31) - 1, 0)
            return
    os.closerange(3, 1024)  # an owner opens fewer
