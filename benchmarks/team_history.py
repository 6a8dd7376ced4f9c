"""A home as a team leaves it after months: agents that edit code, in users' tracks, on a real repository."""

import random
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from benchmarks.overhead import evaluate
from benchmarks.runs import write_task
from benchmarks.simulation import InProcessExecutor, run_stages
from benchmarks.unflushed import stop_flushing
from praxist_pipeline.missions import people, rounds
from praxist_pipeline.missions.lessons import record_lesson
from praxist_pipeline.missions.researches import establish
from praxist_pipeline.peers.lab import Lab, Proposal
from praxist_pipeline.resources.scope import RunScope
from praxist_pipeline.store.database import Store
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.team import Role
from praxist_pipeline.task.source import load_source
from praxist_pipeline.task.variants import parameters_file

NAME, OWNER = "timed", "user0"
EXPERIMENTS, PEERS_IN_A_TRACK, MODULES = 5, 3, 20
AGENT = Path(__file__).with_name("timing_agent.py")
VERBS = ("Cache", "Batch", "Prune", "Fuse", "Shard", "Quantise", "Reorder", "Clip", "Smooth", "Whiten", "Sample")
PARTS = ("encoder", "tokenizer", "optimizer", "loader", "decoder", "scheduler", "sampler", "index", "embedding")
MEANS = ("lookup table", "ring buffer", "running mean", "bloom filter", "second pass", "priority queue", "hash")


@dataclass(frozen=True)
class Size:
    files: int
    generations: int
    tracks: int
    users: int
    researches: int


def _idea(chance: random.Random) -> str:
    return f"{chance.choice(VERBS)} the {chance.choice(PARTS)} with a {chance.choice(MEANS)} of {chance.random():.4f}."


async def _edit_code(lab: Lab) -> None:
    chance, variants = random.Random(str(lab.place)), lab.variants
    parent = variants.get(lab.assignment.parent)
    for step in range(lab.remaining):
        path = f"model/part{chance.randrange(MODULES)}.py"
        lines = (variants.read(parent, path) or b"").splitlines(keepends=True)
        start = chance.randrange(len(lines))
        lines[start : start + 2] = [f"    total += {chance.random()} * x\n".encode() for _ in range(3)]
        values = parameters_file({name: chance.random() for name in "xy"})
        variant = variants.derive(parent, {path: b"".join(lines), "params.json": values})
        await lab.experiment(Proposal(str(step), f"{_idea(chance)} {_idea(chance)}", (parent,), variant))
    record_lesson(lab.research, lab.generation, "negative", f"In vain: {_idea(chance)}", lab.track.number, lab.peer)


def _write_task(folder: Path, size: Size) -> Path:
    (shared := folder / "shared").mkdir(parents=True)
    task = write_task(
        folder,
        generations=size.generations + 10,
        editable=["model/**", "params.json"],
        runtime={"command": ["{python}", "agent.py", "{mcp_config}", str(shared)], "write": [str(shared)]},
        cohort={"peers": 1, "experiments_per_peer": EXPERIMENTS, "parallel_evaluations": 2},
        replication={"share": 0},
        approaches={"enabled": True},
    )
    (task / "agent.py").write_text(AGENT.read_text())
    body = "".join(f"\n\ndef step_{n}(x, total):\n    total += {n} * x\n    return total\n" for n in range(80))
    for number in range(size.files):
        name = f"model/part{number}.py" if number < MODULES else f"vendor/lib{number % 97}/file{number}.py"
        (path := task / "baseline" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"# {name}\n{body if number < MODULES else body[:1500]}")
    return task


def _enrol(research: Research, users: int) -> None:
    with research.store.write() as session:
        for number in range(users):
            people.add_user(session, user := f"user{number}")
            people.add_credits(session, user, 10**6)
            people.set_role(session, NAME, user, Role.OWNER if user == OWNER else Role.RUNNER)


def fill(folder: Path, size: Size) -> None:
    """Leaves `task`, `home` and `shared` in the folder. The stages are the real ones, run without Dagster."""
    stop_flushing()
    store, chance = Store(folder / "home"), random.Random(0)
    for number in range(1, size.researches):
        establish(store, load_source(write_task(folder / "others" / str(number), name=f"other{number}"), store.home))
    scope = RunScope(store, "a benchmark", executors=lambda task: InProcessExecutor(evaluate))
    research = scope.bring(load_source(_write_task(folder, size), store.home))
    _enrol(research, size.users)
    with mock.patch("praxist_pipeline.cohort.track.peer_runtime", lambda task: _edit_code):
        for generation in range(size.generations):
            with store.write() as session:
                for _ in range(size.tracks):
                    mission = rounds.Mission(_idea(chance), PEERS_IN_A_TRACK, 100)
                    rounds.add_track(session, research, generation, mission, f"user{chance.randrange(size.users)}")
            run_stages(scope, NAME, generation + 1, confirm=False)
    scope.close()
    store.close()
