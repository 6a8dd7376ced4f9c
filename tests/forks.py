"""`prax` in a process of its own, forked from a server that has done the seconds of importing once."""

import functools
import multiprocessing
import os
import pkgutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from subprocess import TimeoutExpired

from benchmarks.unflushed import stop_flushing

PRELOADED = ("cli.main", "launch", "peers.search.peer", "reports.page.rendering")
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload([__name__, "alembic.command", *(f"praxist_pipeline.{name}" for name in PRELOADED)])


class Forked:
    """With the methods of a `Popen`.

    `kill_at` is (module, function, "before" or "after", nth call): where it sends itself SIGKILL.
    """

    def __init__(self, folder, environment, arguments, kill_at=None):
        readers, writers = zip(*(FORKS.Pipe(duplex=False) for _ in range(2)), strict=True)
        self._process = FORKS.Process(target=_prax, args=(folder, environment, arguments, writers, kill_at))
        self._process.start()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill
        self.stdout, self.stderr = (os.fdopen(os.dup(reader.fileno()), encoding="utf-8") for reader in readers)
        for end in (*readers, *writers):
            end.close()

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def send_signal(self, number):
        os.kill(self.pid, number)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise TimeoutExpired("prax", timeout)
        return self.returncode

    def communicate(self):
        pool = ThreadPoolExecutor(1)
        errors = pool.submit(self.stderr.read)
        pool.shutdown(wait=False)
        said = self.stdout.read(), errors.result()
        self.wait()
        return said


def _prax(folder, environment, arguments, writers, kill_at):
    from praxist_pipeline.cli.main import main

    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, writer in enumerate(writers, 1):
        os.dup2(writer.fileno(), descriptor)
        writer.close()
    sys.stdout, sys.stderr = (os.fdopen(descriptor, "w", 1, closefd=False) for descriptor in (1, 2))
    stop_flushing()
    if kill_at:
        _plant_a_kill(*kill_at)
    sys.argv = ["prax", *arguments]
    main()


def _plant_a_kill(place, name, when, nth):
    owner = pkgutil.resolve_name(place)
    original, calls = getattr(owner, name), []

    @functools.wraps(original)
    def killing(*arguments, **options):
        calls.append(None)
        if when == "before" and len(calls) == nth:
            os.kill(os.getpid(), signal.SIGKILL)
        result = original(*arguments, **options)
        if len(calls) == nth:
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    setattr(owner, name, killing)
