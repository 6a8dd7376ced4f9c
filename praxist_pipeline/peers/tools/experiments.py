"""The `experiment` tool: make a variant and measure it."""

from typing import Annotated

from pydantic import Field, StringConstraints

from praxist_pipeline.evidence.maturity import Evidence
from praxist_pipeline.peers.approach_wording import redirection
from praxist_pipeline.peers.lab import Lab, Proposal
from praxist_pipeline.peers.tools.edits import Edit, apply_edits
from praxist_pipeline.peers.tools.records import find_variant, outcome_text
from praxist_pipeline.peers.tools.tool import Arguments, Refused, Tool
from praxist_pipeline.peers.wording import joined, one_line, result_line, short
from praxist_pipeline.task.variants import Variant

MAX_EDITS = 200


class Experiment(Arguments):
    hypothesis: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    edits: list[Edit] = Field(default=[], max_length=MAX_EDITS)
    parent: str | None = None
    stage: str | None = None
    family: str = Field(default="", description="short label for the kind of idea")


async def _experiment(lab: Lab, asked: Experiment, key: str) -> str:
    if key in lab.submissions:
        evidence = await lab.recall(key)
    else:
        lab.require_admission()
        evidence = await lab.experiment(_proposal(lab, asked, key))
    result, ordinal = evidence.result, lab.submissions[key].ordinal
    is_own = result.order == (lab.generation, lab.track.number, lab.peer, ordinal)
    known = "" if is_own else "This variant was submitted before; here is that result.\n"
    left = max(0, lab.task.cohort.experiments_per_peer - ordinal - 1)
    return joined(known + outcome_text(lab, evidence), redirection(lab, key), f"Experiments left: {left}.")


def _proposal(lab: Lab, asked: Experiment, key: str) -> Proposal:
    stages = lab.task.evaluator.stages
    stage = asked.stage or lab.task.last_stage
    if stage not in stages:
        raise Refused(f"The stages are: {', '.join(stages)}.")
    base = find_variant(lab, asked.parent)
    if base.digest in lab.retracted:
        raise Refused(f"{short(base.digest)} was retracted. Build on {short(lab.assignment.parent)}.")
    measured = lab.admission.results_of(base.digest)
    family = one_line(asked.family, 80).lower()
    if asked.edits:
        parents = _parents(lab, base, measured)
        variant = apply_edits(lab.variants, base, asked.edits)
        if variant.digest in lab.retracted:
            raise Refused(f"These edits give {short(variant.digest)}, which was retracted.")
        return Proposal(key, asked.hypothesis, parents, variant, stage, family or lab.assignment.family or "")
    if done := [item for item in measured if item.result.stage == stage]:
        raise Refused(f"Without edits this changes nothing. It is known: {result_line(done[0], lab.task, 0)}")
    family = family or (measured[0].result.family if measured else "")
    return Proposal(key, asked.hypothesis, _origins(lab, measured), base, stage, family)


def _parents(lab: Lab, base: Variant, measured: list[Evidence]) -> tuple[Variant, ...]:
    """The first is what the result is compared with, so a repair takes the place of what it repairs."""
    assignment = lab.assignment
    eligible = [standing.variant for standing in lab.inheritance.parents(lab.task)]
    if base.digest == assignment.parent and assignment.partner:
        return base, lab.variants.get(assignment.partner)
    if base.digest in eligible:
        return (base,)
    if base.digest == assignment.subject:
        return (lab.variants.get(assignment.parent),)
    if base.digest not in {row.variant for row in lab.submissions.values()}:
        choices = ", ".join(map(short, eligible[:8]))
        raise Refused(f"{short(base.digest)} is not eligible as a parent. Use a variant of your own, or: {choices}.")
    return (base,) if any(item.result.summary for item in measured) else _origins(lab, measured) or (base,)


def _origins(lab: Lab, measured: list[Evidence]) -> tuple[Variant, ...]:
    parents = measured[0].result.parents if measured else ()
    return tuple(lab.variants.get(parent) for parent in parents if parent not in lab.retracted)


EXPERIMENT = Tool(
    "experiment",
    "Edit a parent and evaluate it. hypothesis: the mechanism and what you expect to see. old must occur exactly once "
    "in the parent's file; empty old writes the whole file. parent defaults to your assigned one: name a variant of "
    "yours to extend or repair it, or, without edits, to run it at another stage.",
    Experiment,
    _experiment,
)
