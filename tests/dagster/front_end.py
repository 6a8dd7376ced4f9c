"""A running UI as its users reach it, and the contract's recipe for CI."""

import json
import re
import shlex
import time
import urllib.error
import urllib.request
from pathlib import Path

import psutil

from tests.workbench import PARABOLA, wait_for

FINISHED = ("SUCCESS", "FAILURE", "CANCELED")
LAUNCH = "mutation($p: ExecutionParams!) { launchRun(executionParams: $p) { ... on LaunchRunSuccess { run { id } } } }"


def held_task(bench, name="held", **settings):
    """A task whose evaluations of anything but the baseline wait until `release` is called."""
    gate = bench.folder / "gate"
    gate.mkdir(exist_ok=True)
    wait = f"""    import os, time
    while p["x"] and not os.path.exists({str(gate / name)!r}):
        open({str(gate)!r} + f"/{name}-{{os.getpid()}}.waiting", "w").close()
        time.sleep(0.2)
    return"""
    return bench.task(PARABOLA.replace("    return", wait), name=name, isolation={"write": [str(gate)]}, **settings)


def waiting_evaluators(bench, name="held"):
    pids = [int(path.stem.rpartition("-")[2]) for path in (bench.folder / "gate").glob(f"{name}-*.waiting")]
    return list(filter(psutil.pid_exists, pids))


def release(bench, name="held"):
    (bench.folder / "gate" / name).touch()


def recipe_environment(bench, *tasks):
    (bench.home / "dagster").mkdir(parents=True, exist_ok=True)
    return {"DAGSTER_HOME": str(bench.home / "dagster"), "PRAX_TASKS": ":".join(map(str, tasks))}


def materialize_command(group, generation):
    """As the manual gives it."""
    recipe = (Path(__file__).parents[2] / "docs" / "dagster.md").read_text().partition("## In CI")[2]
    line = re.search(r"dagster asset materialize .*", recipe.replace("\\\n", " "))[0]
    return shlex.split(line.replace("my_task", group).replace("gen_0000", f"gen_{generation:04d}"))


class FrontEnd:
    def __init__(self, process, url):
        self.process, self.url = process, url

    @classmethod
    def start(cls, bench, *options, env=None):
        with (bench.folder / "ui.log").open("a") as log:
            process = bench.start("prax", "ui", "--port", 0, *options, stderr=log, env=env)
        address = process.stdout.readline()
        assert address.startswith("http://127.0.0.1:"), address + (bench.folder / "ui.log").read_text()
        return cls(process, address.strip().removesuffix("/asset-groups"))

    def send(self, path, body=None, headers=None):
        headers = {"Content-Type": "application/json", **(headers or {})}
        request = urllib.request.Request(self.url + path, body and json.dumps(body).encode(), headers)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=180) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read().decode()

    def ask(self, query, **variables):
        answer = json.loads(self.send("/graphql", {"query": query, "variables": variables})[1])
        assert "errors" not in answer, answer
        return answer["data"]

    def partitions(self, group):
        query = "query($k: [AssetKeyInput!]) { assetNodes(assetKeys: $k) { partitionKeys } }"
        nodes = self.ask(query, k=[{"path": [group, "boundary"]}])["assetNodes"]
        return len(nodes[0]["partitionKeys"]) if nodes else 0

    def launch(self, group, generation):
        job = {
            "repositoryLocationName": "praxist",
            "repositoryName": "__repository__",
            "jobName": f"{group}_generation",
        }
        tags = [{"key": "dagster/partition", "value": f"gen_{generation:04d}"}]
        return self.ask(LAUNCH, p={"selector": job, "executionMetadata": {"tags": tags}})["launchRun"]["run"]["id"]

    def runs(self):
        """Oldest first, each with its tags as a dict."""
        found = self.ask(
            "{ runsOrError { ... on Runs { results { id status startTime endTime tags { key value } } } } }"
        )
        runs = found["runsOrError"]["results"][::-1]
        return [run | {"tags": {tag["key"]: tag["value"] for tag in run["tags"]}} for run in runs]

    def status(self, run):
        return self.ask("query($id: ID!) { runOrError(runId: $id) { ... on Run { status } } }", id=run)["runOrError"][
            "status"
        ]

    def outcome(self, run):
        eventually(lambda: self.status(run) in FINISHED)
        return self.status(run)

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)


def eventually(condition, seconds=400):
    """`wait_for`, asking seldom, since every question costs the server."""
    return wait_for(lambda: condition() or time.sleep(1), seconds)
