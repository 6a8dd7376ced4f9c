import importlib.util
import json
import os
import shutil
import subprocess
import sys

import pytest

from praxist_pipeline.errors import InvalidInput
from praxist_pipeline.evaluation import capacity
from praxist_pipeline.evaluation.capacity import visible_gpus
from praxist_pipeline.evaluation.jobs import Capacity
from praxist_pipeline.evaluation.preloading import modules_to_preload
from tests.evaluation.tasks import COMMAND, FUNCTION, evaluate, found, frozen_task, job_for, run, stored, write_files

LISTING = """
roots = {"variant": variant, "task": Path.cwd(), "home": Path.home(), "tmp": Path(os.environ["TMPDIR"])}
found = {
    f"{name}/{path.relative_to(root)}": [path.read_text(), os.access(path, os.X_OK)]
    for name, root in roots.items()
    for path in root.rglob("*")
    if path.is_file() and path.name not in ("main.py", "evaluate.py", "task.yaml", "params.json")
}
"""


def test_nothing_one_evaluation_wrote_is_seen_by_the_next(tmp_path):
    frozen = frozen_task(tmp_path, files={"baseline/a/b.txt": "one", "baseline/c.txt": "two", "notes/n.txt": "three"})
    vandal = """
        import shutil, tempfile
        before = os.stat(variant / "c.txt")
        (variant / "c.txt").write_text("TWO")
        os.utime(variant / "c.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
        shutil.rmtree(variant / "a")
        (variant / "a").symlink_to(output)
        os.chmod("notes/n.txt", 0o755)
        for folder in (variant, Path.cwd(), Path.home(), Path(tempfile.gettempdir())):
            (folder / "new" / "deep").mkdir(parents=True)
            (folder / "new" / "deep" / "file").touch()
            (folder / "new").chmod(0)
    """
    clean = found(evaluate(frozen, LISTING))

    assert evaluate(frozen, vandal).error is None
    assert found(evaluate(frozen, LISTING)) == clean
    assert clean["variant/a/b.txt"] == ["one", False] and clean["task/notes/n.txt"] == ["three", False]


def test_variant_is_the_baseline_plus_its_changes_and_untouched_files_are_not_copied_again(tmp_path):
    frozen = frozen_task(tmp_path, files={"baseline/a/b.txt": "one", "baseline/c.txt": "two", "baseline/kept": "k"})
    changes = {"a/b.txt": None, "c.txt": None, "c.txt/d": stored(frozen, "new")._replace(executable=True)}
    code = LISTING + "found = [{k: v for k, v in found.items() if k[0] == 'v'}, os.stat(variant / 'kept').st_ctime_ns]"

    changed, first_copy = found(evaluate(frozen, code, changes=changes))
    plain, second_copy = found(evaluate(frozen, code))

    assert changed == {"variant/c.txt/d": ["new", True], "variant/kept": ["k", False]}
    assert sorted(plain) == ["variant/a/b.txt", "variant/c.txt", "variant/kept"]
    assert first_copy == second_copy


def test_absolute_path_into_the_task_folder_runs_the_frozen_copy(tmp_path):
    script = f"{tmp_path}/task/evaluate.py"
    for evaluator in (
        {"function": f"{script}:evaluate"},
        {"command": ["{python}", script, *COMMAND["command"][2:]]},
        {"command": ["sh", "-c", f"python {script} $PRAX_VARIANT $PRAX_SUMMARY complete 0"]},
    ):
        frozen = frozen_task(tmp_path, evaluator, isolation={"enabled": False})
        write_files(tmp_path, {"task/evaluate.py": "raise SystemExit('edited since')"})

        assert found(evaluate(frozen, "found = 'frozen'")) == "frozen"


def test_function_forks_share_imports_but_no_state_or_random_numbers(tmp_path):
    evaluator = """
        import sys
        WARM = "numpy" in sys.modules
        import random
        import numpy as np
        from sibling import ROWS
        def evaluate(variant, stage, seed):
            ROWS.append("added")
            np.calls = getattr(np, "calls", 0) + 1
            draws = [np.random.rand(), random.random()]
            return {"found": [WARM, ROWS, np.int64(np.calls), np.float32(0.5), np.arange(2), *draws]}
    """
    files = {"evaluate.py": evaluator, "sibling.py": "ROWS = open('data/rows').read().split()", "data/rows": "a b"}
    frozen = frozen_task(tmp_path, {**FUNCTION, "resources": {"cpus": 2}}, files, data=["data"])

    first, second = found(evaluate(frozen)), found(evaluate(frozen))

    assert first[:5] == second[:5] == [True, ["a", "b", "added"], 1, 0.5, [0, 1]]
    assert first[5] != second[5] and first[6] != second[6]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import csv, unknown, sibling\ndef f(): from scipy import stats", ["csv", "decimal", "scipy", "scipy.stats"]),
        ("import os\nos.environ['OMP_NUM_THREADS'] = '4'\nimport numpy", ["os"]),
        ("import yaml, csv", ["csv"]),
        ("import csv\ndef broken(", []),
    ],
)
def test_only_imports_that_mean_the_same_beforehand_are_preloaded(tmp_path, source, expected):
    files = {"evaluate.py": source, "sibling.py": "import decimal", "baseline/yaml/__init__.py": ""}
    frozen = frozen_task(tmp_path, files=files)

    assert modules_to_preload(frozen, frozen.folder.task / "evaluate.py") == expected


def test_library_that_starts_a_thread_is_not_forked_from(tmp_path):
    write_files(
        tmp_path,
        {"lib/yaml.py": "import threading\nthread = threading.Timer(600, print)\nthread.daemon = True\nthread.start()"},
    )
    evaluator = "import yaml\ndef evaluate(*_): return {'found': yaml.thread.is_alive()}"
    frozen = frozen_task(tmp_path, {**FUNCTION, "env": [f"PYTHONPATH={tmp_path}/lib"]}, {"evaluate.py": evaluator})

    assert found(evaluate(frozen)) is True


def test_library_that_picks_a_temporary_cache_picks_the_evaluations_own(tmp_path):
    library = "import os, tempfile\nCACHE = os.environ.setdefault('CACHE', tempfile.gettempdir() + '/cache')"
    write_files(tmp_path, {"lib/yaml.py": library})
    evaluator = "import os, yaml\ndef evaluate(*_): return {'found': yaml.CACHE.removeprefix(os.environ['TMPDIR'])}"
    frozen = frozen_task(tmp_path, {**FUNCTION, "env": [f"PYTHONPATH={tmp_path}/lib"]}, {"evaluate.py": evaluator})

    assert found(evaluate(frozen)) == "/cache"


@pytest.mark.parametrize("evaluator", [FUNCTION, COMMAND])
def test_multiprocessing_works_however_it_starts(tmp_path, evaluator):
    source = """
        import json, multiprocessing, sys
        def square(x): return x * x
        def evaluate(*_):
            found = []
            for method in ("fork", "spawn", "forkserver"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    found.append(pool.apply(square, [3]))
            with multiprocessing.Manager() as shared:
                return {"found": [*found, shared.list([9])[0]]}
        if __name__ == "__main__":
            json.dump(evaluate(), open(sys.argv[2], "w"))
    """

    assert found(evaluate(frozen_task(tmp_path, evaluator, {"evaluate.py": source}))) == [9] * 4


def test_scikit_learn_with_joblib_workers_works_and_keeps_to_its_cores(tmp_path):
    source = """
        import sys
        WARM = "sklearn.linear_model" in sys.modules
        import joblib, numpy, threadpoolctl
        from sklearn.datasets import load_iris
        from sklearn.linear_model import RidgeClassifier
        def total(values): return values.sum()
        def evaluate(*_):
            rows, labels = load_iris(return_X_y=True)
            totals = joblib.Parallel(2)(joblib.delayed(total)(numpy.ones(300_000)) for _ in range(2))
            threads = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
            accuracy = RidgeClassifier().fit(rows, labels).score(rows, labels)
            return {"found": [WARM, accuracy > 0.8, totals, list(threads)]}
    """
    frozen = frozen_task(tmp_path, files={"evaluate.py": source})

    assert found(evaluate(frozen)) == [True, True, [300_000] * 2, [1]]


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_compiler_archives_and_caches_work(tmp_path):
    script = """
        set -e
        cc -o program "$1/program.c"
        mkdir -p ~/.cache/tool && cp -p program ~/.cache/tool && touch ~/.cache/tool/stamp "$(mktemp)"
        tar cf archive.tar program && tar xf archive.tar -C "$TMPDIR"
        "$TMPDIR/program" > "$2"
        echo done > /dev/stderr
    """
    program = '#include <stdio.h>\nint main(void) { puts("{\\"found\\": 42}"); }'
    evaluator = {"command": ["sh", "build.sh", "{variant}", "{summary}"]}

    assert found(evaluate(frozen_task(tmp_path, evaluator, {"build.sh": script, "baseline/program.c": program}))) == 42


@pytest.mark.parametrize("evaluator", [FUNCTION, COMMAND])
def test_environment_in_the_task_folder_and_editable_installs_work(tmp_path, evaluator):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "task/.venv"], check=True)
    site = next((tmp_path / "task/.venv/lib").glob("*/site-packages"))
    write_files(site, {"installed.py": "A = 1", "editable.pth": f"{tmp_path}/checkout\n{tmp_path}/task/src\n"})
    write_files(tmp_path, {"checkout/outside.py": "B = 2", "checkout/.env": "KEY=1"})
    frozen = frozen_task(tmp_path, {**evaluator, "python": ".venv/bin/python"}, {"src/inside.py": "C = 3"})
    write_files(tmp_path, {"task/src/inside.py": "C = 'edited since'"})

    assert found(evaluate(frozen, "import installed, outside, inside; found = [installed.A, outside.B, inside.C]")) == [
        1,
        2,
        3,
    ]
    assert "PermissionError" in evaluate(frozen, f"open('{tmp_path}/checkout/.env')").error


def test_c_library_makes_temporary_files(tmp_path):
    code = """
        import ctypes
        libc = ctypes.CDLL(None)
        libc.tmpfile.restype = ctypes.c_void_p
        stream = libc.tmpfile()
        descriptor = stream and libc.fileno(ctypes.c_void_p(stream))
        found = [os.write(descriptor, b"abc"), os.pread(descriptor, 3, 0).decode()]
    """

    assert found(evaluate(frozen_task(tmp_path), code)) == [3, "abc"]


def test_python_built_for_an_old_c_library_works(tmp_path):
    write_files(
        tmp_path, {"lib/sitecustomize.py": "import os\nfor name in ('O_PATH', 'O_TMPFILE'): vars(os).pop(name, 0)"}
    )
    frozen = frozen_task(tmp_path, {**FUNCTION, "env": [f"PYTHONPATH={tmp_path}/lib"]})

    assert found(evaluate(frozen, "os.chmod('evaluate.py', 0o700); found = hasattr(os, 'O_PATH')")) is False


def test_data_inside_the_baseline_is_in_the_variant_and_no_change_reaches_it(tmp_path):
    files = {"baseline/data/rows": "rows", "baseline/more/rows": "more", "baseline/more/labels": "labels"}
    evaluator = {**FUNCTION, "private": ["baseline/more/labels"]}
    frozen = frozen_task(tmp_path, evaluator, files, data=["baseline/data", "baseline/more"])
    code = "found = [path.read_text() for name in ('data', 'more') for path in (variant / name).iterdir()]"
    changes = dict.fromkeys(("data/rows", "data/new", "more/rows"), stored(frozen, "forged"))

    assert found(evaluate(frozen, code, changes=changes)) == found(evaluate(frozen, code)) == ["rows", "more"]
    assert [path.read_text() for path in (tmp_path / "task/baseline/data").iterdir()] == ["rows"]


def test_data_reached_through_links_is_readable(tmp_path):
    write_files(tmp_path, {"disk/train.csv": "rows", "elsewhere/test.csv": "more"})
    (tmp_path / "disk/test.csv").symlink_to(tmp_path / "elsewhere/test.csv")
    (tmp_path / "task").mkdir()
    (tmp_path / "task/data").symlink_to(tmp_path / "disk")
    frozen = frozen_task(tmp_path, data=["data"])

    assert found(evaluate(frozen, "found = sorted(path.read_text() for path in Path('data').iterdir())")) == [
        "more",
        "rows",
    ]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def evaluate(*_): return 0.5", "must return a dict, not float"),
        ("def other(): pass", "has no attribute 'evaluate'"),
        ("def evaluate(:", "SyntaxError"),
        ("import not_installed", "No module named 'not_installed'"),
    ],
)
def test_broken_function_evaluator_says_what_is_wrong(tmp_path, source, cause):
    assert cause in evaluate(frozen_task(tmp_path, files={"evaluate.py": source})).error


def test_non_finite_numbers_reach_the_summary(tmp_path):
    assert json.loads(evaluate(frozen_task(tmp_path), "found = float('inf')").summary)["found"] == float("inf")


@pytest.mark.parametrize(
    ("evaluator", "cohort", "expected"),
    [
        ({}, {}, Capacity(16)),
        ({"resources": {"cpus": 0.5}}, {}, Capacity(32)),
        ({"resources": {"cpus": 64}}, {}, Capacity(1)),
        ({"resources": {"cpus": 2, "memory_gb": 20}}, {}, Capacity(3)),
        ({"resources": {"memory_gb": 20}}, {"parallel_evaluations": 40}, Capacity(40)),
        ({"exclusive": True}, {"parallel_evaluations": 40}, Capacity(1)),
        ({"resources": {"gpus": 2}}, {"parallel_evaluations": 40}, Capacity(2, ("1", "3", "4", "6", "7"))),
    ],
)
def test_slots_are_what_fits(tmp_path, monkeypatch, evaluator, cohort, expected):
    monkeypatch.setattr(capacity, "cores", lambda: 16)
    monkeypatch.setattr(capacity, "memory_bytes", lambda: 64 << 30)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1,3,4,6,7")

    assert capacity.local_capacity(frozen_task(tmp_path, FUNCTION | evaluator, cohort=cohort).task) == expected


@pytest.mark.parametrize(("slots", "peers", "gib"), [(16, 4, 4), (2, 4, 8), (64, 64, 1)])
def test_memory_is_shared_among_the_slots_that_peers_can_fill(tmp_path, slots, peers, gib):
    assert capacity.memory_cap(frozen_task(tmp_path, cohort={"peers": peers}).task, slots, 16 << 30) == gib << 30


def test_asking_for_gpus_that_are_not_there_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")

    with pytest.raises(InvalidInput, match="asks for 1, but this machine has 0 GPUs"):
        capacity.local_capacity(frozen_task(tmp_path, {**FUNCTION, "resources": {"gpus": 1}}).task)


@pytest.mark.skipif(not os.path.exists("/proc/self/cgroup"), reason="needs control groups")
def test_container_limits_bound_the_machine(tmp_path, monkeypatch):
    version_1 = {
        "cpu/cpu.cfs_quota_us": "50000",
        "cpu/cpu.cfs_period_us": "100000",
        "memory/memory.limit_in_bytes": "4096",
    }
    write_files(tmp_path, {"cpu.max": "50000 100000", "memory.max": "4096", **version_1})
    monkeypatch.setattr(capacity, "CGROUPS", tmp_path)

    assert (capacity.cores.__wrapped__(), capacity.memory_bytes.__wrapped__()) == (0.5, 4096)


def test_paths_beside_the_task_and_allowed_folders_inside_it_mean_the_same_in_the_view(tmp_path):
    write_files(tmp_path, {"shared/rows": "rows", "shared/other": "other", "answers": "answers"})
    evaluator, isolation = {**FUNCTION, "private": ["../answers"]}, {"write": ["cache"]}
    frozen = frozen_task(tmp_path, evaluator, data=["../shared/rows"], isolation=isolation)
    code = "Path('cache/kept').touch(); found = [open(path).read() for path in ('../shared/rows', '../answers')]"

    assert found(evaluate(frozen, code)) == ["rows", "answers"]
    assert (tmp_path / "task/cache/kept").exists()
    assert evaluate(frozen, "open('../shared/other')").exit_status == 1


def test_file_that_a_function_leaves_open_is_written_out(tmp_path):
    job = job_for(frozen_task(tmp_path), "sys.kept = open(output / 'curve', 'w'); sys.kept.write('0.5')")

    assert run(job).error is None
    assert (job.folder / "output/curve").read_text() == "0.5"


@pytest.mark.soak
@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
def test_pytorch_trains_with_loader_workers_on_a_gpu_if_there_is_one(tmp_path):
    evaluator = """
        import os, torch
        def evaluate(variant, stage, seed):
            device = "cuda" if os.environ["CUDA_VISIBLE_DEVICES"] else "cpu"
            model = torch.nn.Linear(1, 1).to(device)
            start, optimizer = model.weight.item(), torch.optim.SGD(model.parameters(), 0.3)
            for x in torch.utils.data.DataLoader(torch.randn(2000, 1), batch_size=50, num_workers=2):
                optimizer.zero_grad()
                (model(x.to(device)) - 3 * x.to(device)).square().mean().backward()
                optimizer.step()
            torch.save(model.state_dict(), os.environ["PRAX_OUTPUT"] + "/model.pt")
            return {"found": [start, model.weight.item()]}
    """
    gpus = visible_gpus()[:1]
    frozen = frozen_task(tmp_path, {**FUNCTION, "resources": {"gpus": len(gpus)}}, {"evaluate.py": evaluator})

    first, second = (found(evaluate(frozen, gpus=gpus)) for _ in range(2))

    assert first[0] != second[0]
    assert [first[1], second[1]] == pytest.approx([3, 3], abs=0.01)
