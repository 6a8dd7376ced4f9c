"""What peers and planners are told of the approach registry. It is bounded whatever the registry holds."""

from praxist_pipeline.missions.approaches import APPROACH, IS_LIVE, STATE, Approach, State, list_approaches
from praxist_pipeline.missions.similarity.judge import Idea
from praxist_pipeline.peers.claiming import agent_of, uses_registry
from praxist_pipeline.peers.lab import Lab
from praxist_pipeline.peers.planning_request import PlanningRequest
from praxist_pipeline.peers.wording import joined, metrics_text, one_line, section, short
from praxist_pipeline.task.schema import Task

IN_A_BRIEF = 6
FOR_A_PLANNER = 12
IN_A_LIST = 12

_IS_COMPLETED = STATE.in_([State.COMPLETED.value])


def approach_line(approach: Approach, task: Task, characters: int) -> str:
    agent, best = approach.agent, approach.best and approach.best.result
    text = Idea(approach.title, approach.description).text
    parts = [f"#{approach.number} (track {agent.track}, peer {agent.peer}) {one_line(text, characters)}"]
    if best and best.summary:
        parts.append(f"best {short(best.variant)}: {one_line(metrics_text(best.summary.metrics, task), 120)}")
    elif approach.experiments:
        parts.append("no usable result" + " yet" * (approach.state is State.LIVE))
    if said := approach.conclusion or approach.progress:
        parts.append(f"it says: {one_line(said, characters // 2)}")
    return " | ".join(parts)


def _lines(title: str, approaches: list[Approach], task: Task, characters: int) -> str:
    return section(title, (approach_line(approach, task, characters) for approach in approaches))


def redirection(lab: Lab, key: str) -> str | None:
    """What to do instead, if the claim made under this key was refused."""
    if not uses_registry(lab):
        return None
    claims = list_approaches(lab.research, agent_of(lab).owns(), APPROACH.key == key)
    return _redirection(lab, claims[0]) if claims else None


def _redirection(lab: Lab, claim: Approach) -> str | None:
    if claim.duplicate_of is None:
        return None
    (taken,) = list_approaches(lab.research, APPROACH.number == claim.duplicate_of)
    return (
        f"Another agent holds this approach: {approach_line(taken, lab.task, 400)}\n"
        "Build on it by extending or varying it, or try a different one."
    )


def _live_elsewhere(lab: Lab, last: int) -> list[Approach]:
    others = ~agent_of(lab).owns()
    return list_approaches(lab.research, APPROACH.generation == lab.generation, IS_LIVE, others, last=last)


def _own_standing(lab: Lab) -> str | None:
    claims = list_approaches(lab.research, agent_of(lab).owns())
    held = [f"You hold #{one.number}: {one_line(one.title, 200)}" for one in claims if one.state is State.LIVE]
    return joined(*held, _redirection(lab, claims[-1])) if claims else None


def approaches_for_peer(lab: Lab) -> str | None:
    if not uses_registry(lab):
        return None
    taken = _lines("Approaches that other agents hold", _live_elsewhere(lab, IN_A_BRIEF), lab.task, 140)
    return joined(taken, _own_standing(lab))


def registry_listing(lab: Lab) -> str:
    completed = list_approaches(lab.research, _IS_COMPLETED, last=IN_A_LIST)
    return (
        joined(
            _own_standing(lab),
            _lines("Live, the latest", _live_elsewhere(lab, IN_A_LIST), lab.task, 200),
            _lines("Completed, the latest", completed, lab.task, 160),
        )
        or "No approach is live or completed."
    )


def approaches_for_planner(request: PlanningRequest) -> str:
    research, task, generation = request.research, request.task, request.inheritance.generation
    elsewhere = APPROACH.generation == generation, APPROACH.track != request.payer.track, IS_LIVE
    live = list_approaches(research, *elsewhere, last=FOR_A_PLANNER)
    completed = list_approaches(research, APPROACH.generation < generation, _IS_COMPLETED, last=FOR_A_PLANNER)
    return joined(
        _lines("Live approaches of other tracks, not to be repeated", live, task, 200),
        _lines("Approaches completed in earlier generations", completed, task, 200),
    )
