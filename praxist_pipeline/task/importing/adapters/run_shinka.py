"""Runs a ShinkaEvolve evaluator, unchanged, and turns its result into a summary. Written by `prax import`."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SETTINGS = json.loads(Path(__file__).with_name("settings.json").read_bytes())
TRACEBACK = re.compile(r"Traceback \(most recent call last\):\n(?: .*\n)*.*")


def evaluate(variant: Path, stage: str, seed: int) -> dict[str, Any]:
    # Peers can see {output} and the log. The evaluator's files and what it prints hold its private metrics,
    # so they go to neither.
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch, "results")
        results.mkdir()
        with Path(scratch, "errors").open("w+b") as errors:
            status = run_evaluator(Path(variant).absolute() / SETTINGS["program"], results, errors)
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - 4000))
            error_output = errors.read().decode(errors="replace")
        verdict, measured = read_object(results / "correct.json"), read_object(results / "metrics.json")
    feedback = measured.get("text_feedback") or ""
    feedback = "\n".join(map(str, feedback)) if isinstance(feedback, list) else str(feedback)
    if verdict and verdict.get("correct") not in (True, 1):
        cause = verdict.get("error") or "the evaluator judged the program incorrect"
        sys.exit(f"{feedback[:1500]}\n{cause}".strip())
    if status != 0 or not verdict:
        cause = f"exited with status {status}" if status != 0 else "wrote no correct.json"
        sys.exit(f"the evaluator {cause}\n{last_words(error_output, scored=bool(measured))}".strip())
    if "combined_score" not in measured:
        sys.exit("the evaluator wrote no combined_score to metrics.json")
    return {
        "metrics": {**(measured.get("public") or {}), "combined_score": measured["combined_score"]},
        "feedback": feedback,
    }


def run_evaluator(program: Path, results: Path, errors: Any) -> int:
    search_path = filter(None, [str(Path("adapter/stand_ins").absolute()), os.environ.get("PYTHONPATH")])
    options = {"program_path": program, "results_dir": results, **SETTINGS["arguments"]}
    return subprocess.call(
        [sys.executable, SETTINGS["evaluator"], *(word for key in options for word in (f"--{key}", str(options[key])))],
        cwd="original",
        env={**os.environ, "PYTHONPATH": os.pathsep.join(search_path)},
        stdout=subprocess.DEVNULL,
        stderr=errors,
    )


def last_words(error_output: str, scored: bool) -> str:
    """The last traceback, and none of the log around it. Until there is a score, the last line is safe too."""
    if tracebacks := TRACEBACK.findall(error_output):
        return str(tracebacks[-1])
    return "" if scored else error_output.strip().rpartition("\n")[2]


def read_object(path: Path) -> dict[str, Any]:
    content = json.loads(path.read_bytes()) if path.exists() else {}
    if not isinstance(content, dict):
        sys.exit(f"{path.name} does not hold a JSON object")
    return content
