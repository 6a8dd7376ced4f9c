import asyncio

from praxist_pipeline.reports import pruning
from praxist_pipeline.reports.verification import verify
from tests.cohort.staging import Staging, attempt, eventually
from tests.terminal import by_knob, prax, propose, script_peers


def left(bench, knob):
    folder = bench.research().folder.result(by_knob(bench)[knob]["id"])
    return sorted(path.name for pattern in ("output/*", "checkpoint/*") for path in folder.glob(pattern))


def test_pruning_spares_lanes_and_small_files_and_the_record_still_verifies(trained, monkeypatch):
    whole = left(trained, 3)
    listed = prax(trained, "prune", "t", "--min-mb", 0.001, "--dry-run").out
    assert by_knob(trained)[3]["id"] in listed and left(trained, 3) == whole
    assert "Deleted 0 files" in prax(trained, "prune", "t").out

    prax(trained, "prune", "t", "--min-mb", 0.001)
    assert by_knob(trained)[3]["lanes"] == [] and left(trained, 3) == ["notes.txt"]
    assert left(trained, 7) == left(trained, 1) == whole
    assert "weights.bin" in prax(trained, "show", "t", by_knob(trained)[3]["id"]).out
    variant = by_knob(trained)[3]["variant"]
    assert "were pruned" in prax(trained, "checkout", "t", "x", "--variant", variant, "--outputs", exits=1).err

    script_peers(monkeypatch, lambda lab: propose(lab, 2))
    found = verify(trained.advance(trained.folder / "t", 3))
    assert found.problems == () and "pruning" not in found.uncovered
    (trained.research().folder.result(by_knob(trained)[3]["id"]) / "output" / "notes.txt").write_text("edited")
    assert by_knob(trained)[3]["id"] in verify(trained.research()).problems[0]


def test_pruning_does_not_cover_up_a_changed_output(trained):
    result = by_knob(trained)[3]["id"]
    (trained.research().folder.result(result) / "output" / "weights.bin").write_bytes(b"x" * 5000)
    prax(trained, "prune", "t", "--min-mb", 0)
    assert result in prax(trained, "verify", "t", exits=1).out


def test_pruning_spares_what_no_boundary_has_judged(trained, monkeypatch):
    async def play(lab):
        await propose(lab, 9)
        seen.extend(files.result for files in pruning.prunable(lab.research, 0))

    script_peers(monkeypatch, play)
    seen = []
    trained.advance(trained.folder / "t", 3, wind_up=False)
    assert by_knob(trained)[3]["id"] in seen and by_knob(trained)[9]["id"] not in seen


def test_logs_are_found_by_result_or_variant_and_stay_text(trained):
    assert prax(trained, "logs", "t", by_knob(trained)[3]["id"][:8], "-f").out == "training with 3.0\n"
    assert prax(trained, "logs", "t", "best").out == "training with 7.0\n"
    assert prax(trained, "logs", "t").out.count("training with") == 1
    failed = next(row for row in trained.results() if row["status"] == "failed")
    log = prax(trained, "logs", "t", failed["id"]).out
    assert "ValueError" in log and "\\x1b]0;retitled" in log and "\x1b" not in log


def test_following_prints_a_running_evaluation_and_ends_with_the_run(bench, monkeypatch):
    staging, followers = Staging(bench, monkeypatch), []

    async def play(lab):
        running = asyncio.ensure_future(attempt(lab, 5))
        await eventually(staging.started)
        followers.append(bench.start_prax("logs", "t", "-f"))
        assert await asyncio.to_thread(followers[0].stdout.readline) == "began 5\n"
        staging.release(5)
        await running
        await attempt(lab, 6)

    staging.peers(play)
    task = staging.task(held=[5], body='print("ended", x)', cohort={"peers": 1})
    code = (task / "evaluate.py").read_text()
    (task / "evaluate.py").write_text(code.replace('log("start")', 'print("began", x, flush=True); log("start")'))
    try:
        bench.advance(task, 1)
    finally:
        staging.release(5)
    assert followers[0].stdout.read() == "ended 5\nbegan 6\nended 6\n" and followers[0].wait() == 0
