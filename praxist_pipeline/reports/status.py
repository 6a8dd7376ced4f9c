"""The state of one research, as `prax status` gives it."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, select

from praxist_pipeline.evidence.confirmation import Confirmed, Estimate, Verdict
from praxist_pipeline.missions.ledger import spent
from praxist_pipeline.missions.steering import tainted
from praxist_pipeline.retention.frontier import Frontier
from praxist_pipeline.store.confirmations import latest_outcome
from praxist_pipeline.store.evidence import HAS_ARRIVED, RESULT
from praxist_pipeline.store.inheritance import baseline_evidence, current_frontier
from praxist_pipeline.store.leases import current_lease
from praxist_pipeline.store.markers import read_marker
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.evidence import AttemptRow
from praxist_pipeline.store.tables.lifecycle import SteeringKind
from praxist_pipeline.store.variants import Variants
from praxist_pipeline.task.blocks import Scalar
from praxist_pipeline.task.schema import Task


@dataclass(frozen=True)
class Spent:
    usd: float | None
    """None where a part of the cost is unknown; `known_usd` is then the rest."""
    known_usd: float
    tokens: int
    evaluator_seconds: float
    wall_seconds: float


@dataclass(frozen=True)
class Baseline:
    variant: str
    parameters: dict[str, Scalar]
    metrics: dict[str, Any]
    confirmed: Estimate | None


@dataclass(frozen=True)
class Best:
    variant: str
    is_baseline: bool
    parameters: dict[str, Scalar]
    metrics: dict[str, float]
    """What the search saw: means over its mature results."""
    hypothesis: str
    verdict: Verdict
    confirmed: Estimate | None
    gain: Estimate | None
    gain_level: float | None
    search_was_lucky: bool
    why_unconfirmed: str | None
    retracted_ancestor: str | None


@dataclass(frozen=True)
class Pending:
    """The generation after the last committed one."""

    results: int
    running: int
    """Attempts that have started and not ended, late ones of earlier generations included."""
    submitted: list[str]
    """Variants that a person entered and that have no result yet."""


@dataclass(frozen=True)
class ResearchStatus:
    name: str
    objective: str
    primary_metric: str
    direction: str
    committed_generations: int
    planned_generations: int
    running: str | None
    """Who holds the lease."""
    pending_state: str
    halted: str | None
    close_reason: str | None
    maturity_outcome: str | None
    results: dict[str, int]
    pending: Pending
    origin: str | None
    retracted: list[str]
    descendants_of_retracted: int
    spent: Spent
    baseline: Baseline | None
    best: Best | None


def research_status(research: Research) -> ResearchStatus:
    row, task, committed = research.row(), research.task(), research.committed()
    pending, totals = research.generation(committed), spent(research)
    marker = read_marker(research, committed - 1) if committed else {}
    lease, alive = current_lease(research)
    frontier = current_frontier(research, task)
    outcome = latest_outcome(research, frontier.best.variant) if frontier and frontier.best else None
    usd, ancestors = totals.micro_usd / 1e6, tainted(research)
    return ResearchStatus(
        name=research.name,
        objective=task.objective,
        primary_metric=task.primary,
        direction=task.metrics[task.primary].direction,
        committed_generations=committed,
        planned_generations=row.planned,
        running=lease.holder if lease and alive else None,
        pending_state=pending.state,
        halted=pending.halted,
        close_reason=marker.get("close_reason"),
        maturity_outcome=marker.get("maturity_outcome"),
        results=_count_results(research),
        pending=_pending(research, committed),
        origin=row.origin,
        retracted=sorted(research.retracted()),
        descendants_of_retracted=len(ancestors),
        spent=Spent(
            None if totals.unknown_costs else usd, usd, totals.tokens, totals.evaluator_ms / 1000, row.wall_seconds
        ),
        baseline=_baseline(research, task, frontier, outcome),
        best=_best(research, task, frontier, outcome, ancestors) if frontier else None,
    )


def _count_results(research: Research) -> dict[str, int]:
    query = select(RESULT.status, func.count()).where(RESULT.research == research.name).group_by(RESULT.status)
    with research.store.read() as session:
        return dict(session.connection().execute(query.order_by(RESULT.status)).all())


def _pending(research: Research, number: int) -> Pending:
    attempt, ended = AttemptRow.table().c, (RESULT.research == research.name, HAS_ARRIVED)
    unended = attempt.research == research.name, attempt.sealed_in.is_(None), attempt.ending.is_(None)
    submitted = {row.variant or "" for row in research.steering(SteeringKind.SUBMIT)} - research.retracted()
    with research.store.read() as session:
        run = session.connection()
        measured = set(run.scalars(select(RESULT.variant).where(*ended, RESULT.variant.in_(submitted))))
        return Pending(
            results=run.scalar(select(func.count()).where(*ended, RESULT.generation == number)) or 0,
            running=run.scalar(select(func.count()).where(*unended)) or 0,
            submitted=sorted(submitted - measured),
        )


def _baseline(research: Research, task: Task, frontier: Frontier | None, outcome: Confirmed | None) -> Baseline | None:
    evidence = baseline_evidence(research, task)
    if evidence is None or evidence.result.summary is None:
        return None
    digest = evidence.result.variant or ""
    metrics = evidence.result.summary.metrics | (frontier.baseline.metrics if frontier else {})
    return Baseline(
        digest, Variants(research, task).parameters([digest])[digest], metrics, outcome.baseline if outcome else None
    )


def _best(
    research: Research, task: Task, frontier: Frontier, outcome: Confirmed | None, ancestors: dict[str, str]
) -> Best | None:
    best = frontier.best
    if best is None:
        return None
    is_baseline = best.variant == frontier.baseline.variant
    measured = outcome.best if outcome else None
    hoped = best.metrics[task.primary]
    # On a held-out stage the two figures measure different things.
    comparable = not task.confirmation.held_out_stage and not task.evaluator.deterministic
    lucky = measured is not None and comparable and (hoped > measured.high if task.sign > 0 else hoped < measured.low)
    return Best(
        variant=best.variant,
        is_baseline=is_baseline,
        parameters=Variants(research, task).parameters([best.variant])[best.variant],
        metrics=best.metrics,
        hypothesis=best.hypothesis,
        verdict=outcome.verdict if outcome else Verdict.NOT_IMPROVED if is_baseline else Verdict.UNCONFIRMED,
        confirmed=measured,
        gain=outcome.gain if outcome else None,
        gain_level=outcome.level if outcome else None,
        search_was_lucky=lucky,
        why_unconfirmed=outcome.why if outcome else None,
        retracted_ancestor=ancestors.get(best.variant),
    )


def headline(status: ResearchStatus) -> list[str]:
    """The verdict in plain words, led by the confirmed figure."""
    ancestor = status.best and status.best.retracted_ancestor
    flag = (
        [f"The best descends from {ancestor[:12]}, which was retracted. Check it for the same fault."]
        if ancestor
        else []
    )
    return _verdict(status) + flag


def _verdict(status: ResearchStatus) -> list[str]:
    best, baseline, metric = status.best, status.baseline, status.primary_metric
    if baseline is None:
        return ["The baseline has not been measured yet."]
    start = f"{baseline.metrics[metric]:.6g}"
    if best is None:
        waiting = "No result is mature yet." if status.committed_generations else "No generation is committed yet."
        return [f"{waiting} The baseline's {metric} is {start}."]
    if best.is_baseline:
        return [f"Not improved: nothing has beaten the baseline's {metric} of {start}."]
    seen = f"{best.metrics[metric]:.6g}"
    if best.confirmed is None or best.gain is None or baseline.confirmed is None:
        why = best.why_unconfirmed or f"`prax confirm {status.name}` measures it on fresh seeds"
        return [
            f"Unconfirmed: the search saw {metric} {seen} against the baseline's {start}, which may be luck.",
            f"{why}.",
        ]
    fresh, gain = best.confirmed, best.gain
    verdict = "Improved" if best.verdict is Verdict.IMPROVED else "Not improved"
    reference, level = f"the baseline's {baseline.confirmed.mean:.6g}", 100 * (best.gain_level or 0)
    if fresh.repeats == 1:
        return [f"{verdict}: {metric} {fresh.mean:.6g} against {reference}, measured again."]
    return [
        f"{verdict}: {metric} {fresh.mean:.6g} (95% interval {fresh.low:.6g} to {fresh.high:.6g}) against "
        f"{reference}, on {fresh.repeats} fresh seeds.",
        f"The gain is {gain.mean:.4g} ({level:.4g}% interval {gain.low:.4g} to {gain.high:.4g}).",
        f"The search's figure, {seen}, was partly luck." if best.search_was_lucky else f"The search saw {seen}.",
    ]
