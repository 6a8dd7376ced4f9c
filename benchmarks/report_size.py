"""How long the report takes to build and to open, and how large it is, for a long research."""

import argparse
import os
import random
import resource
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

from playwright.sync_api import sync_playwright

from benchmarks.overhead import evaluate
from benchmarks.runs import PRAX, write_task
from benchmarks.simulation import InProcessExecutor, run_stages
from benchmarks.tables import print_table
from benchmarks.unflushed import stop_flushing
from praxist_pipeline.peers.lab import Lab, Proposal
from praxist_pipeline.resources.scope import RunScope
from praxist_pipeline.store.database import Store
from praxist_pipeline.task.source import load_source
from praxist_pipeline.task.variants import parameters_file

PEERS, EXPERIMENTS = 10, 10
SOURCE_LINES = 300
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


async def edit_code(lab: Lab) -> None:
    """Stands in for an agent: each variant rewrites five lines of its parent's program."""
    chance, variants = random.Random(f"{lab.generation} {lab.peer}"), lab.variants
    parent = variants.get(lab.assignment.parent)
    for step in range(lab.remaining):
        lines = (variants.read(parent, "program.py") or b"").splitlines(keepends=True)
        for position in chance.sample(range(len(lines)), 5):
            lines[position] = f"weight_{position} = scale * {chance.random()}\n".encode()
        values = parameters_file({name: chance.random() for name in "xy"})
        variant = variants.derive(parent, {"program.py": b"".join(lines), "params.json": values})
        await lab.experiment(Proposal(str(step), f"Retune five weights. {'It should help. ' * 12}", (parent,), variant))


def fill(folder: Path, results: int, *, code: bool) -> None:
    stop_flushing()
    cohort = {"peers": PEERS, "experiments_per_peer": EXPERIMENTS, "parallel_evaluations": PEERS}
    task = write_task(folder, cohort=cohort, runtime={"method": "random"}, replication={"share": 0})
    if code:
        (task / "baseline").mkdir()
        (task / "baseline" / "program.py").write_text("".join(f"weight_{n} = scale\n" for n in range(SOURCE_LINES)))
    scope = RunScope(Store(folder / "home"), "a benchmark", executors=lambda task: InProcessExecutor(evaluate))
    with mock.patch("praxist_pipeline.peers.search.peer.work", edit_code) if code else nullcontext():
        run_stages(scope, scope.bring(load_source(task, scope.store.home)).name, results // (PEERS * EXPERIMENTS))
    scope.close()


def build(folder: Path, page: Path) -> tuple[float, float]:
    """Wall and CPU seconds of the whole command."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    environment = {**os.environ, "PRAX_HOME": str(folder / "home")}
    subprocess.run([*PRAX, "report", "timed", "--out", str(page)], env=environment, check=True, capture_output=True)
    return time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def open_in_browser(page: Path) -> tuple[float, float]:
    """Wall and CPU seconds from the navigation until every chart has been drawn."""
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS).new_page()
        tools = tab.context.new_cdp_session(tab)
        tools.send("Performance.enable")
        tab.goto(page.as_uri())
        tab.wait_for_selector("body[data-ready]")
        wall = tab.evaluate(
            "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
        )
        metrics = {one["name"]: one["value"] for one in tools.send("Performance.getMetrics")["metrics"]}
        return wall / 1000, metrics["ProcessTime"]


def rows(root: Path, results: int) -> Iterator[tuple[str, ...]]:
    for kind, code in (("parameters", False), (f"a program of {SOURCE_LINES} lines", True)):
        folder = root / str(code)
        fill(folder, results, code=code)
        page = folder / "report.html"
        timings = (f"{wall:.1f} s, {cpu:.1f} s of CPU" for wall, cpu in (build(folder, page), open_in_browser(page)))
        yield f"{results:,} results, varying {kind}", *timings, f"{page.stat().st_size / 1e6:.1f} MB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=int, default=10_000)
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["Research", "`prax report`", "Opens in", "Size"], rows(Path(scratch), parser.parse_args().results))
