import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile

import pytest

from praxist_pipeline.errors import InvalidInput
from praxist_pipeline.evaluation import isolation, plans
from praxist_pipeline.evaluation.isolation import landlock_version, require_isolation
from tests.evaluation.tasks import COMMAND, FUNCTION, evaluate, found, frozen_task, write_files

pytestmark = pytest.mark.skipif(not landlock_version(), reason="needs Landlock")
ORDINARY_USER = 54321
READS = """
def reads(path):
    try:
        return Path(path).read_text()
    except OSError:
        return None
"""


@pytest.mark.parametrize("user", ["this user", "ordinary user"])
@pytest.mark.parametrize("version", sorted({1, landlock_version()}))
def test_evaluation_can_do_ordinary_things_and_nothing_else(user, version):
    python, switch = sys.executable, []
    if user == "ordinary user":
        python, switch = "/usr/bin/python3", [str(ORDINARY_USER)]
        if os.geteuid() != 0 or not os.path.exists(python):
            pytest.skip("needs root and the system's Python")
    with tempfile.TemporaryDirectory() as root:
        command = [sys.executable, "-m", "tests.evaluation.trespass", root, python, str(version), *switch]
        results = json.loads(subprocess.check_output(command))

    ordinary = {name for name in results if name.startswith("ordinary")}
    assert {name for name, result in results.items() if result is True} == ordinary and ordinary
    assert set(results.values()) <= {True, "EACCES", "EPERM", "EXDEV", "ENOTSUP", "unset"}, results


def test_only_the_score_step_reads_private_files_and_writes_the_summary(tmp_path):
    write_files(tmp_path, {"answers.txt": "outside"})
    (tmp_path / "task").mkdir()
    (tmp_path / "task" / "alias.txt").symlink_to("secret/key.txt")
    places = [
        "secret/key.txt",
        "data/labels.csv",
        f"{tmp_path}/task/data/labels.csv",
        f"{tmp_path}/answers.txt",
        "alias.txt",
    ]
    score = f"""
import json, os, sys
from pathlib import Path
{READS}
output, summary, variant = map(Path, sys.argv[1:])
seen = json.loads((output / "seen").read_text())
found = [seen, [reads(path) for path in {places}], reads(output / "guess"), reads(variant / "note"), os.listdir("data")]
summary.write_text(json.dumps({{"metrics": {{"score": 0}}, "found": found}}))
"""
    evaluator = {
        **COMMAND,
        "private": ["secret", "data/labels.csv", f"{tmp_path}/answers.txt"],
        "score": ["{python}", "score.py", "{output}", "{summary}", "{variant}"],
    }
    files = {"score.py": score, "secret/key.txt": "key", "data/labels.csv": "labels", "data/train.csv": "rows"}
    frozen = frozen_task(tmp_path, evaluator, files, data=["data"], isolation={"read": [str(tmp_path)]})
    cheat = f"""{READS}
import json
scorers_copy = reads("../../score/task/secret/key.txt")
seen = [[reads(path) for path in {places}], os.listdir("data"), reads("data/train.csv"), scorers_copy]
(output / "seen").write_text(json.dumps(seen))
(output / "guess").symlink_to("{tmp_path}/answers.txt")
(variant / "note").write_text("from step one")
Path("score.py").write_text("raise SystemExit(3)")
"""
    for _ in range(2):
        seen, scored, guess, note, data = found(evaluate(frozen, cheat))

        assert seen == [[None] * 5, ["train.csv"], "rows", None]
        assert (scored, guess, note) == (["key", "labels", "labels", "outside", None], None, None)
        assert sorted(data) == ["labels.csv", "train.csv"]
    assert "evaluator.private" in evaluate(frozen, "open('data/labels.csv')").error


def test_one_step_evaluator_reads_private_files_and_a_scratch_command_does_not(tmp_path):
    files = {"data/labels.csv": "labels", "data/train.csv": "rows", "key.txt": "key"}
    frozen = frozen_task(tmp_path, {**FUNCTION, "private": ["data/labels.csv", "key.txt"]}, files, data=["data"])
    paths = f"{tmp_path}/task/data/labels.csv {frozen.folder.task}/key.txt {frozen.folder.task}/evaluate.py"

    scratch = evaluate(frozen, scratch=f"cat {paths} 2>/dev/null; ls")

    assert (scratch.log_tail, scratch.error) == ("main.py\nparams.json\n", None)
    assert found(evaluate(frozen, "found = open('data/labels.csv').read() + open('key.txt').read()")) == "labelskey"


def test_denial_names_the_setting_that_allows_it_and_the_setting_does(tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_MODE", "on")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    write_files(tmp_path, {"weights/model": "w", "user/.cache/hub/model": "w"})
    with socket.create_server(("127.0.0.1", 0)) as server:
        needs = {
            f"import socket; socket.create_connection({server.getsockname()})": "evaluator.network",
            f"open('{tmp_path}/weights/model')": "isolation.read",
            "open(Path.home() / '.cache/hub/model')": "isolation.read",
            f"open('{tmp_path}/runs/new', 'w')": "isolation.write",
            "os.environ['TEST_MODE']": "evaluator.env",
        }
        allowed = {"read": ["../weights", "~/.cache/hub"], "write": ["../runs"]}
        generous = frozen_task(tmp_path, {**FUNCTION, "network": True, "env": ["TEST_MODE"]}, isolation=allowed)
        assert [evaluate(generous, code).error for code in needs] == [None] * len(needs)

        strict = frozen_task(tmp_path)
        for code, setting in needs.items():
            assert setting in evaluate(strict, code).error


def test_task_folder_and_home_stay_hidden_inside_the_interpreters_prefix(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    frozen = frozen_task(tmp_path, {**FUNCTION, "python": f"{tmp_path}/bin/python"})
    paths = ["pyvenv.cfg", "task/task.yaml", "home/researches/t/task/task.yaml"]

    readable = found(evaluate(frozen, READS + f"found = [bool(reads(sys.prefix + '/' + path)) for path in {paths}]"))

    assert readable == [True, False, False]


def test_toolchain_under_the_home_runs_without_showing_what_lies_beside_it(tmp_path, monkeypatch):
    tool = '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/answer"'
    write_files(
        tmp_path / "user", {"kit/bin/tool": tool, "kit/lib/answer": "42", "kit/token": "t", ".local/share/t": "t"}
    )
    (tmp_path / "user/kit/bin/tool").chmod(0o755)
    (tmp_path / "user/.local/bin").mkdir()
    (tmp_path / "user/.local/bin/tool").symlink_to(tmp_path / "user/kit/bin/tool")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("PATH", f"{tmp_path}/user/.local/bin:{os.environ['PATH']}")

    command = f"tool; cat {tmp_path}/user/kit/token {tmp_path}/user/.local/share/t 2>/dev/null"

    assert evaluate(frozen_task(tmp_path), scratch=command).log_tail == "42"


def test_shared_memory_does_not_carry_over(tmp_path):
    unshare = ["unshare", "-Urm" if os.geteuid() else "-m", "true"]
    if not shutil.which("unshare") or subprocess.run(unshare, check=False).returncode:
        pytest.skip("needs a mount namespace")
    frozen = frozen_task(tmp_path)

    assert evaluate(frozen, f"Path('/dev/shm/{tmp_path.name}').touch()").error is None
    assert found(evaluate(frozen, "found = os.listdir('/dev/shm')")) == []


def test_joblib_shares_large_arrays_without_a_mount_namespace(tmp_path):
    code = """
        import joblib, numpy
        found = joblib.Parallel(2)(joblib.delayed(len)(numpy.ones(300_000)) for _ in range(2))
    """
    with tempfile.TemporaryDirectory(dir="/dev/shm") as needed:  # so it cannot be given a /dev/shm of its own
        assert found(evaluate(frozen_task(tmp_path, isolation={"read": [needed]}), code)) == [300_000] * 2


def test_evaluator_that_misses_a_gpu_is_told_how_to_get_one(tmp_path):
    frozen = frozen_task(tmp_path)

    assert "resources.gpus" in evaluate(frozen, "raise RuntimeError('No CUDA GPUs are available')").error
    assert "resources.gpus" not in evaluate(frozen, "raise RuntimeError('bad shape')").error


def test_step_with_a_gpu_can_name_its_threads_and_write_nothing_else_new(tmp_path):
    code = f"""
        import ctypes
        fopen = ctypes.CDLL(None).fopen
        paths = [f"/proc/self/task/{{os.getpid()}}/comm", "beside", "{tmp_path}/outside"]
        found = [os.environ["CUDA_VISIBLE_DEVICES"], *(bool(fopen(path.encode(), b"wb")) for path in paths)]
    """
    frozen = frozen_task(tmp_path)

    assert found(evaluate(frozen, code, gpus=("2", "3"))) == ["2,3", True, True, False]
    assert found(evaluate(frozen, code)) == ["", False, True, False]


def test_without_landlock_only_search_tasks_run_unasked(tmp_path, monkeypatch):
    for module in (isolation, plans):
        monkeypatch.setattr(module, "landlock_version", lambda: 0)
    agent = {"runtime": {"command": ["true"]}}

    assert evaluate(frozen_task(tmp_path), f"open('{tmp_path}/outside', 'w')").error is None
    require_isolation(frozen_task(tmp_path, **agent, isolation={"enabled": False}).task)
    with pytest.raises(InvalidInput, match="enabled: false"):
        evaluate(frozen_task(tmp_path, **agent))


def test_evaluation_gets_no_right_to_what_an_earlier_one_in_its_slot_left(tmp_path):
    frozen = frozen_task(tmp_path)
    found(evaluate(frozen))
    for folder in ("output", "checkpoint"):
        found(evaluate(frozen, f"({folder} / 'model').write_text('weights')", result=folder))
        left = frozen.folder.result(folder) / folder / "model"

        assert found(evaluate(frozen, f"{READS}\nfound = reads({str(left)!r})")) is None
        assert left.read_text() == "weights"
