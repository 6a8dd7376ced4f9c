"""Faults of the variant cost one experiment. A fault of the machine stops the run and loses nothing."""

import shlex
import subprocess

import pytest

from praxist_pipeline.reports.verification import verify
from tests.cohort.staging import attempt
from tests.workbench import BIN, PARABOLA

HOSTILE = """
import ctypes, json, os, subprocess, sys

x, summary = json.load(open(sys.argv[1] + "/params.json"))["x"], sys.argv[2]
if x == 1:
    while True: pass
if x == 2:
    ctypes.string_at(0)
if x == 3:
    hoard = [b"x" * 10**7 for _ in range(200)]
if x == 4:
    while True: sys.stdout.write("x" * 10**6)
if x == 5:
    sys.exit(os.symlink(os.path.abspath(sys.argv[0]), summary))
if x == 6:
    sys.exit(os.mkfifo(summary))
if x == 7:
    subprocess.Popen(["sleep", "600"], start_new_session=True)
json.dump({"metrics": {"score": x}}, open(summary, "w"))
"""


def test_each_runaway_costs_one_experiment_with_its_cause_on_record(staging, bench):
    evaluator = {
        "command": ["{python}", "evaluate.py", "{variant}", "{summary}"],
        "timeout_seconds": 8,
        "resources": {"memory_gb": 0.2},
    }
    parameters = {"x": {"low": 0, "high": 9, "integer": True, "default": 0}}
    staging.peers(lambda lab: attempt(lab, lab.peer + 1))
    bench.advance(bench.task(HOSTILE, evaluator=evaluator, parameters=parameters, cohort={"peers": 8}), 1)

    rows = staging.by_x()
    assert all(row["attempts"] == 1 for row in rows.values())
    assert [rows[x]["status"] for x in (1, 7, 8)] == ["timeout", "ok", "ok"]
    for x, cause in {2: "SIGSEGV", 3: "memory", 4: "output", 5: "link", 6: "FIFO"}.items():
        assert rows[x]["status"] == "failed" and cause in rows[x]["error"]


FILLING = """
mount -t tmpfs -o size=40m tmpfs small && export PRAX_HOME=$PWD/small/home
{prax} run t --generations 1 2>/dev/null >/dev/null
head -c {left} /dev/zero >small/spare; cat /dev/zero >small/filler 2>/dev/null; rm small/spare
{prax} run t --generations {generations}; echo "exit $?"
rm small/filler
{prax} run t --generations {generations} >/dev/null; echo "exit $?"
cp -a small/home .praxist
"""


@pytest.mark.parametrize(
    "left",
    [700_000, *(pytest.param(left, marks=pytest.mark.soak) for left in (0, 100_000, 300_000, 1_500_000, 2_500_000))],
)
def test_a_full_disk_stops_the_run_with_a_clear_message_and_it_resumes(bench, left):
    (bench.folder / "small").mkdir()
    bulky = '    import os; open(os.environ["PRAX_OUTPUT"] + "/model", "wb").write(bytes(200_000))\n    return'
    bench.task(PARABOLA.replace("    return", bulky))
    generations = 2 + left // 1_000_000  # each leaves 1.2 MB
    script = FILLING.format(prax=shlex.quote(str(BIN / "prax")), left=left, generations=generations)

    # A mount namespace of its own gives the test a small disk without being root.
    command = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script]
    done = subprocess.run(command, cwd=bench.folder, env=bench.env, capture_output=True, text=True)

    assert done.stdout.split("\n")[-3:] == ["exit 1", "exit 0", ""], done.stderr
    assert "is full" in done.stderr and "Traceback" not in done.stderr
    assert {row["status"] for row in bench.results()} == {"ok"}
    assert bench.research().committed() == generations and verify(bench.research()).ok
