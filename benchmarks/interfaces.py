"""Every feature through each interface, on a new team's home and on one with a long history."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

from benchmarks.report_size import FLAGS
from benchmarks.runs import PRAX
from benchmarks.tables import print_table
from benchmarks.team_history import NAME, OWNER, Size, fill
from praxist_pipeline.home import partition_key
from praxist_pipeline.reading import read_research

SMALL = Size(files=20, generations=2, tracks=1, users=2, researches=1)
LARGE = Size(files=10_000, generations=60, tracks=3, users=500, researches=20)
DAGSTER = [sys.executable, "-m", "dagster"]
LAUNCH = "mutation($p: ExecutionParams!) { launchRun(executionParams: $p) { ... on LaunchRunSuccess { run { id } } } }"
STATUS = "query($id: ID!) { runOrError(runId: $id) { ... on Run { status } } }"

Timings = Iterator[tuple[str, float]]


def seconds(action: Callable[[], object], repeats: int = 1) -> float:
    taken = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        taken.append(time.perf_counter() - started)
    return statistics.median(taken)


@dataclass(frozen=True)
class Place:
    folder: Path

    @property
    def options(self) -> dict[str, Any]:
        homes = {"PRAX_HOME": str(self.folder / "home"), "DAGSTER_HOME": str(self.folder / "home" / "dagster")}
        return {"cwd": self.folder, "env": os.environ | homes, "text": True}

    @property
    def pending(self) -> int:
        return len(list(self.folder.glob(f"home/researches/{NAME}/gen_*/generation_boundary.json")))

    def run(self, *command: str) -> str:
        done = subprocess.run(command, capture_output=True, **self.options)
        if done.returncode:
            raise RuntimeError(f"{' '.join(command)}\n{done.stderr}")
        return str(done.stdout)

    def prax(self, line: str, **values: object) -> tuple[str, float]:
        words = [str(values.get(word, word)) for word in line.replace("NAME", NAME).split()]
        return f"`prax {line}`", seconds(lambda: self.run(*PRAX, *words))

    @contextmanager
    def server(self, command: str) -> Iterator[HTTPConnection]:
        """Yields a connection that is kept alive, as most clients' are."""
        with subprocess.Popen(
            [*PRAX, command, "--port", "0"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **self.options
        ) as process:
            try:
                assert process.stdout is not None
                yield HTTPConnection(urlsplit(process.stdout.readline().strip()).netloc, timeout=300)
            finally:
                process.terminate()


def send(server: HTTPConnection, method: str, path: str, body: object = None, token: str = "") -> bytes:
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
    server.request(method, path, None if body is None else json.dumps(body), headers)
    reply = server.getresponse()
    if reply.status >= 300:
        raise RuntimeError(f"{method} {path}: {reply.status} {reply.read()!r}")
    return reply.read()


def python_api(place: Place) -> Timings:
    record = read_research(NAME, place.folder / "home")
    for method in ("status", "results", "findings", "lessons", "approaches", "ledger", "graph", "diff", "verify"):
        yield f"`{method}()`", seconds(getattr(record, method))


def terminal(place: Place) -> Timings:
    theirs = place.folder / "theirs"
    shutil.copytree(place.folder / "task" / "baseline", theirs / "inputs")
    (theirs / "initial_program.py").write_text("# EVOLVE-BLOCK-START\nX = 1\n# EVOLVE-BLOCK-END\n")
    (theirs / "evaluator.py").write_text("def evaluate(path):\n    return {'combined_score': 1}\n")
    for line in ("init example", "schema", "import theirs imported", "stop NAME", "evaluate task"):
        yield place.prax(line)
    yield place.prax("run task --name NEW --generations 0", NEW="frozen")
    yield place.prax("run task --generations NEXT", NEXT=place.pending + 1)
    for line in ("confirm NAME --repeats 3", "status", "logs NAME", "prune NAME --dry-run", "export NAME graph"):
        yield place.prax(line)
    yield place.prax("checkout NAME copy")
    (place.folder / "copy" / "model" / "own.py").write_text("OWN = True\n")
    for line in ("submit NAME copy", "note NAME TEXT", "retract NAME best --why TEXT"):
        yield place.prax(line)
    for line in ("user add NEW", "user grant NEW NAME viewer", "credits add NEW 5", "user list", "round list NAME"):
        yield place.prax(line)
    yield place.prax("round report NAME LAST", LAST=place.pending - 2)
    for line in ("track report NAME 1 --generation 0", "track add NAME GOAL", "track cancel NAME 1"):
        yield place.prax(line)


def dagster_cli(place: Place) -> Timings:
    target = "-m", "praxist_pipeline.definitions", "--select", f"group:{NAME}"
    yield "`dagster asset list`", seconds(lambda: place.run(*DAGSTER, "asset", "list", *target))
    materialize = *DAGSTER, "asset", "materialize", *target, "--partition", partition_key(place.pending)
    yield "`dagster asset materialize`", seconds(lambda: place.run(*materialize))


def mcp_tools(place: Place) -> Timings:
    """As the agent of one generation sees them."""
    (asked := place.folder / "shared" / "tools.json").touch()
    place.prax("run task --generations NEXT", NEXT=place.pending + 1)
    yield from json.loads(asked.read_text()).items()
    asked.unlink()


def dagster_ui(place: Place) -> Timings:
    last, started = partition_key(place.pending - 1), time.perf_counter()
    pages = {
        "The asset graph": (f"/locations/praxist/asset-groups/{NAME}", "text=peer_results"),
        "A generation's answers": (f"/assets/{NAME}/report?view=partitions&partition={last}", "text=four questions"),
        "The report": (f"/reports/{NAME}", "body[data-ready]"),
    }
    with place.server("ui") as server:

        def ask(query: str, **variables: object) -> Any:
            return json.loads(send(server, "POST", "/graphql", {"query": query, "variables": variables}))["data"]

        ask("{ version }")
        yield "`prax ui`, until it answers", time.perf_counter() - started
        with sync_playwright() as playwright:
            tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS).new_page()
            tab.set_default_timeout(60_000)
            for label, (path, sign) in pages.items():
                started = time.perf_counter()
                tab.goto(f"http://127.0.0.1:{server.port}{path}")
                tab.wait_for_selector(sign)
                yield f"{label}, in Chromium", time.perf_counter() - started
        server.close()  # it has been idle for longer than the server waits
        job = {"repositoryLocationName": "praxist", "repositoryName": "__repository__", "jobName": f"{NAME}_generation"}
        tags, started = [{"key": "dagster/partition", "value": last}], time.perf_counter()
        run = ask(LAUNCH, p={"selector": job, "executionMetadata": {"tags": tags}})["launchRun"]["run"]["id"]
        while (status := ask(STATUS, id=run)["runOrError"]["status"]) != "SUCCESS":
            assert status != "FAILURE"
            time.sleep(0.2)
        yield "Launching a committed generation, to its end", time.perf_counter() - started


def http_api(place: Place) -> Timings:
    token, started = place.run(*PRAX, "user", "token", OWNER).strip(), time.perf_counter()
    with place.server("serve") as server:

        def route(method: str, path: str, body: object = None, n: int = 0, track: int = 1) -> tuple[str, float]:
            address = path.replace("…", f"/researches/{NAME}").format(n=n, track=track)
            return f"`{method} {path}`", seconds(
                partial(send, server, method, address, body, token), 5 if method == "GET" else 1
            )

        send(server, "GET", "/me", token=token)
        yield "`prax serve`, until it answers", time.perf_counter() - started
        lists = ("members", "generations", "results", "findings", "approaches", "lessons", "ledger")
        for path in ("/researches", "…", *(f"…/{name}?limit=100" for name in lists), "…/results?limit=1000"):
            yield route("GET", path)
        yield route("GET", "…/generations/{n}/tracks/{track}/report")
        yield route("POST", "…/generations/{n}/tracks", {"goal": "Go on.", "peers": 1, "credits": 9}, place.pending)
        yield route("POST", "…/generations/{n}/tracks/{track}/cancel", n=place.pending)
        yield route("POST", "…/generations")
        yield route("POST", "…/generations/{n}/report", n=place.pending - 1)


# Each leaves the home as those after it need it.
INTERFACES = {
    "Python": python_api,
    "CLI": terminal,
    "MCP": mcp_tools,
    "Dagster CLI": dagster_cli,
    "Dagster UI": dagster_ui,
    "HTTP": http_api,
}


def rows(root: Path, interfaces: list[str]) -> Iterator[tuple[str, ...]]:
    for name, size in (("small", SMALL), ("large", LARGE)):
        if not (root / name).exists():
            fill(root / name, size)
    for interface in interfaces:
        small, large = (dict(INTERFACES[interface](Place(root / name))) for name in ("small", "large"))
        for label in small:
            yield (
                interface,
                label,
                *(f"{s:.1f} s" if s >= 1 else f"{s * 1000:.0f} ms" for s in (small[label], large[label])),
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(("Interface", "What", "Small", "Large"), rows(Path(scratch).resolve(), list(INTERFACES)))
