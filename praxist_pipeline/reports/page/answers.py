"""The four questions that a generation answers, for the page and for Dagster alike."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from praxist_pipeline.evidence.maturity import Evidence
from praxist_pipeline.evidence.results import Kind
from praxist_pipeline.planning.agenda import Agenda
from praxist_pipeline.retention.frontier import Frontier
from praxist_pipeline.retention.incubator import Incubator, lanes_of
from praxist_pipeline.store.research import Research
from praxist_pipeline.task.runtimes import ModelRuntime
from praxist_pipeline.task.schema import Task

MOST_LISTED = 8


@dataclass(frozen=True)
class Answer:
    question: str
    facts: dict[str, str]


@dataclass(frozen=True)
class Commit:
    """What one boundary decided."""

    marker: Mapping[str, Any]
    frontier: Frontier
    incubator: Incubator
    agenda: Agenda

    @classmethod
    def read(cls, research: Research, number: int, marker: Mapping[str, Any]) -> "Commit":
        decided = research.decided
        return cls(marker, decided(number, Frontier), decided(number, Incubator), decided(number, Agenda))


def four_answers(
    task: Task, context: Mapping[str, Any], evidence: Sequence[Evidence], commit: Commit | None
) -> list[Answer]:
    """`evidence` is what the generation's own peers had measured by its cutoff."""
    pending = {"Nothing yet": "The generation is not committed, so none of its results can be inherited."}
    return [
        Answer("What did the task authorize?", _authorized(task, context)),
        Answer("What did each peer change?", _changed(evidence)),
        Answer("What did the evaluator measure?", _measured(task, evidence)),
        Answer("What did the boundary make inheritable?", _inheritable(task, commit) if commit else pending),
    ]


def in_time(evidence: Iterable[Evidence]) -> list[Evidence]:
    return [item for item in evidence if not item.result.late and item.result.kind is not Kind.CONFIRMATION]


def figures(metrics: Mapping[str, Any], task: Task) -> str:
    return ", ".join(f"{name} {metrics[name]:.6g}" for name in task.metrics)


def _counted(names: Iterable[object]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in Counter(names).most_common()) or "none"


def _authorized(task: Task, context: Mapping[str, Any]) -> dict[str, str]:
    # Chosen settings only: variables, commands and addresses may hold secrets, and the page gets passed around.
    rule, runtime = task.maturity, task.runtime
    without_ratios = "unknown" if rule.require_ratio_gate else f"mature at {', '.join(task.mature_stages)}"
    limits = {**task.budget.model_dump(), "usd": task.budget_usd}
    facts = {
        "May change": ", ".join(task.parameters)
        if runtime.kind == "search"
        else ", ".join("any file" if glob == "**" else glob for glob in task.editable),
        "Metrics": ", ".join(f"{metric.direction} {name}" for name, metric in task.metrics.items()),
        "Stages": ", ".join(task.evaluator.stages),
        "Mature": f"effort from {rule.min_effort_ratio:g} and coverage from {rule.min_coverage_ratio:g}; "
        f"without ratios, {without_ratios}",
        "Cohort": f"{task.cohort.peers} × {runtime.model if isinstance(runtime, ModelRuntime) else runtime.kind}, "
        f"up to {task.cohort.experiments_per_peer} experiments each",
        "Budget": ", ".join(f"{name} {limit:,.10g}" for name, limit in limits.items() if limit is not None) or "none",
        "Isolation": ("on, with network" if task.evaluator.network else "on") if task.isolation.enabled else "off",
        "Frozen as": f"task {context['task_digest'][:12]}, seed {context['seed']}",
    }
    if amended := sorted({key for amendment in context["amendments"] for key in amendment["replaced"]}):
        facts["Amended after a halt"] = ", ".join(amended)
    return facts


def _changed(evidence: Sequence[Evidence]) -> dict[str, str]:
    results = [item.result for item in evidence if item.result.kind is Kind.EXPERIMENT]
    touched = Counter(name for result in results for name in result.surface).most_common(MOST_LISTED)
    variants = {result.variant for result in results if result.variant}
    return {
        "Work": f"{len(results):,} experiments on {len(variants):,} variants",
        "Intents": _counted(result.intent or "submitted" for result in results),
        "Changed most": ", ".join(f"{name} ({count:,})" for name, count in touched) or "nothing",
    }


def _measured(task: Task, evidence: Sequence[Evidence]) -> dict[str, str]:
    eligible = [item.result for item in evidence if item.assessment.eligible]
    top = max(eligible, key=lambda result: result.score(task) or 0.0, default=None)
    return {
        "Outcomes": _counted(item.result.status for item in evidence),
        "Maturity": _counted(item.assessment.maturity for item in evidence if item.assessment.maturity),
        "Top mature result": figures(top.summary.metrics, task) if top and top.summary else "none",
        "Evaluator time": f"{sum(item.result.seconds for item in evidence):,.1f} s",
    }


def _inheritable(task: Task, commit: Commit) -> dict[str, str]:
    marker, best = commit.marker, commit.frontier.best
    lanes = lanes_of(commit.frontier, commit.incubator)
    unresolved = f", {len(marker['unresolved'])} unresolved" if marker["unresolved"] else ""
    return {
        "Close": f"{marker['close_reason'].replace('_', ' ')}{unresolved}",
        "Mature evidence": f"{marker['maturity_outcome']}: from {marker['mature_peers']} of the peers, "
        f"for a quorum of {marker['mature_quorum']}",
        "Best": f"{best.variant[:12]}: {figures(best.metrics, task)}" if best else "no result is mature",
        "Lanes": ", ".join(f"{len(members)} {lane}" for lane, members in lanes.items()),
        "Next agenda": f"{_counted(one.intent for one in commit.agenda.assignments)}, by {commit.agenda.planner}",
    }
