"""A user's folder in which tests write tasks and run the real commands."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
import time
from functools import cache
from pathlib import Path

from benchmarks.simulation import run_stages
from praxist_pipeline.resources.scope import RunScope
from praxist_pipeline.store.database import SQLITE_FILE, Store
from praxist_pipeline.store.research import open_research
from praxist_pipeline.task.source import load_source
from tests.forks import Forked

BIN = Path(sys.executable).parent

PARABOLA = """
import json

def evaluate(variant, stage, seed):
    p = json.loads((variant / "params.json").read_text())
    return {"metrics": {"score": -((p["x"] - 3) ** 2) - (p["y"] + 1) ** 2}}
"""

SMALL_TASK = {
    "name": "t",
    "objective": "Find the top.",
    "generations": 3,
    "evaluator": {"function": "evaluate.py:evaluate"},
    "metrics": {"score": "maximize"},
    "parameters": {"x": {"low": -5, "high": 5, "default": 0}, "y": {"low": -5, "high": 5, "default": 0}},
    "cohort": {"peers": 2, "experiments_per_peer": 3},
    "confirmation": {"repeats": 0},
}


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


@cache
def _migrated_database():
    with tempfile.TemporaryDirectory() as home:
        Store(Path(home)).close()
        return Path(home, SQLITE_FILE).read_bytes()


def _finished(process, exits):
    stdout, stderr = process.communicate()
    assert exits is None or process.returncode == exits, f"exit {process.returncode}\n{stdout}\n{stderr}"
    return subprocess.CompletedProcess((), process.returncode, stdout, stderr)


class Workbench:
    def __init__(self, folder, database_url=None):
        self.folder, self.home, self.url = folder, folder / ".praxist", database_url
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PRAX_", "DAGSTER_"))}
        self.env = inherited | ({"PRAX_DATABASE_URL": database_url} if database_url else {})
        self._processes, self._store = [], None

    def task(self, code=PARABOLA, files=None, **settings):
        """SMALL_TASK with whole blocks replaced, or dropped for None. Returns its folder, which has its name."""
        settings = {key: value for key, value in (SMALL_TASK | settings).items() if value is not None}
        folder = self.folder / settings["name"]
        for name, text in {
            "task.yaml": json.dumps(settings, indent=1),
            "evaluate.py": textwrap.dedent(code),
            **(files or {}),
        }.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return folder

    def start(self, program, *arguments, env=None, **options):
        """In the background, in a session of its own. It is ended with the test."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL, **options}
        command = [str(BIN / program), *map(str, arguments)]
        process = subprocess.Popen(
            command, cwd=self.folder, env=self.env | (env or {}), text=True, start_new_session=True, **options
        )
        self._processes.append(process)
        return process

    def run(self, program, *arguments, exits=0, env=None):
        return _finished(self.start(program, *arguments, env=env), exits)

    def start_prax(self, *arguments, env=None, kill_at=None):
        """Like `start("prax", ...)`, without the time that a new interpreter takes."""
        self._processes.append(Forked(self.folder, self.env | (env or {}), list(map(str, arguments)), kill_at))
        return self._processes[-1]

    def prax(self, *arguments, exits=0, env=None):
        return _finished(self.start_prax(*arguments, env=env), exits)

    def advance(self, task, generations, name=None, seed=None, wind_up=True):
        """The real stages and evaluators in this process, which spares the seconds that Dagster takes to start."""
        scope = RunScope(self.store, "a test")
        try:
            return run_stages(
                scope, scope.bring(load_source(task, self.home), name, seed).name, generations, confirm=wind_up
            )
        finally:
            scope.close()

    @property
    def store(self):
        if not self.url and not self.home.exists():
            self.home.mkdir(parents=True)
            (self.home / SQLITE_FILE).write_bytes(_migrated_database())
        self._store = self._store or Store(self.home, self.url)
        return self._store

    def research(self, name="t"):
        return open_research(self.store, name)

    def results(self, name="t"):
        from praxist_pipeline.reports.tables import results

        return results(self.research(name))

    def marker(self, generation, name="t"):
        return json.loads(
            (self.home / "researches" / name / f"gen_{generation}" / "generation_boundary.json").read_text()
        )

    def close(self):
        for process in self._processes:
            if process.poll() is None:
                process.terminate()
                try:
                    process.wait(20)
                except subprocess.TimeoutExpired:
                    os.killpg(process.pid, 9)
        if self._store:
            self._store.close()
