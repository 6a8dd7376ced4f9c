"""Calling a `function` evaluator in a forked process, as if Python had been started for it."""

from __future__ import annotations

import atexit
import contextlib
import functools
import gc
import importlib.machinery
import io
import json
import os
import random
import signal
import sys
import tempfile
import threading
import traceback
import types
from pathlib import Path

from . import processes
from .linux import libc

CLEAN_UP_SECONDS = 5
BUFFERED_FILES = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)

_flush_c_files = libc.fflush
_passed_on: dict[str, str] = {}


@functools.lru_cache(maxsize=None)  # noqa: UP033
def _compiled(path: str) -> types.CodeType | None:
    """Compiled once, by the owner. A file that does not compile is left for the evaluation to report."""
    try:
        with open(path, "rb") as file:
            return compile(file.read(), path, "exec", dont_inherit=True)
    except (OSError, SyntaxError, ValueError):
        return None


def call(path: str, name: str, values: dict[str, str], *, summary_due: bool) -> int:
    """The exit status."""
    gc.freeze()  # what is there belongs to the owner
    _start_afresh(path)
    try:
        result = getattr(_load(path), name)(Path(values["variant"]), values["stage"], int(values["seed"]))
        if summary_due:
            if not isinstance(result, dict):
                sys.exit(f"{name}() must return a dict, not {type(result).__name__}")
            content = json.dumps(result, default=_plain).encode()
            with open(values["summary"], "wb", buffering=0) as file:
                file.write(content)
        status = 0
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
        if not isinstance(stop.code, int) and stop.code is not None:
            print(stop.code, file=sys.stderr)
    except BaseException as error:  # noqa: BLE001
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        status = 1
    _clean_up(status)
    return status


def _start_afresh(path: str) -> None:
    sys.argv = [path]
    sys.modules["__main__"] = types.ModuleType("__main__")
    search = [os.path.dirname(path), os.getcwd(), *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    sys.path[:] = list(dict.fromkeys(search + sys.path))
    tempfile.tempdir = None


def prepare(path: str, environment: dict[str, str]) -> None:
    """In the owner, before each fork."""
    _compiled(path)
    tempfile.gettempdir()  # the owner's own, settled before TMPDIR becomes the evaluation's
    for name, value in environment.items():
        if _passed_on.get(name) != value:
            os.environ[name] = _passed_on[name] = value
    random.seed(int.from_bytes(os.urandom(16), "big"))
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed(random.getrandbits(32))
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.seed()


def _load(path: str) -> types.ModuleType:
    # Under its own name, so that worker processes can import what is pickled from it.
    name = os.path.basename(path)[: -len(".py")]
    loader = importlib.machinery.SourceFileLoader(name, path)
    spec = importlib.machinery.ModuleSpec(name, loader, origin=path)
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__, module.__spec__, module.__loader__, module.__package__ = path, spec, loader, ""
    exec(_compiled(path) or loader.source_to_code(loader.get_data(path), path), module.__dict__)
    return module


def _plain(value: object) -> object:
    """Arrays, tensors and their scalars become lists and numbers; anything else, text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _clean_up(status: int) -> None:
    """What Python does at exit, less the slow part. A stuck thread does not hold the result back."""
    processes.handle(signal.SIGALRM, lambda *_: os._exit(status))
    signal.alarm(CLEAN_UP_SECONDS)
    if threading.active_count() > 1:
        threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    left_open = [thing for thing in gc.get_objects() if type(thing) in BUFFERED_FILES]
    _flush_c_files(None)
    for stream in (*left_open, sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
