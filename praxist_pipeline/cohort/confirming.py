"""Measuring the best against the baseline on fresh seeds."""

import asyncio
import logging

from praxist_pipeline.cohort.baseline import unplanned_result
from praxist_pipeline.cohort.budget import experiments_started, seconds_of_the_arms
from praxist_pipeline.cohort.loop import finish_late_work, watched
from praxist_pipeline.cohort.scheduler import Scheduler
from praxist_pipeline.evidence.confirmation import Confirmed, outcome_of, planned_repeats
from praxist_pipeline.evidence.results import Kind, confirmation_seed
from praxist_pipeline.missions.ledger import Payer, spent
from praxist_pipeline.store.codec import plain
from praxist_pipeline.store.confirmations import looks
from praxist_pipeline.store.inheritance import baseline_evidence, current_frontier
from praxist_pipeline.store.leases import Lease
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.evidence import ConfirmationRow
from praxist_pipeline.task.schema import Task

logger = logging.getLogger(__name__)


def next_look(
    research: Research, task: Task, *, again: bool = False, repeats: int | None = None
) -> ConfirmationRow | None:
    """An interrupted look, else a new one if the best has had none or `again` asks for another."""
    taken = looks(research)
    if taken and taken[-1].outcome is None:
        return taken[-1]
    frontier, baseline = current_frontier(research, task), baseline_evidence(research, task)
    if (
        frontier is None
        or baseline is None
        or frontier.best is None
        or frontier.best.variant == frontier.baseline.variant
    ):
        return None
    if repeats is None:
        repeats = planned_repeats(task, research.committed(), baseline.result.seconds)
        # Fewer repeats are better than none, while they still give an interval.
        repeats = min(repeats, max(2, min(_affordable_repeats(research, task, again).values(), default=repeats)))
    if not repeats or (not again and any(look.variant == frontier.best.variant for look in taken)):
        return None
    return ConfirmationRow(
        research=research.name,
        look=len(taken) + 1,
        generation=research.committed() - 1,
        variant=frontier.best.variant,
        stage=task.confirmation.held_out_stage or task.full_stage,
        first_repeat=sum(look.repeats for look in taken),
        repeats=repeats,
    )


def _affordable_repeats(research: Research, task: Task, again: bool) -> dict[str, int]:
    """By the budget that limits them, at the pace that the best and the baseline showed in the search."""
    budget, pair_seconds = task.budget, max(sum(seconds_of_the_arms(research, task)), 1e-3)
    room: dict[str, float] = {}
    if budget.experiments:
        room["experiments"] = (budget.experiments - experiments_started(research)) / 2
    if budget.evaluator_seconds:
        room["evaluator_seconds"] = (budget.evaluator_seconds - spent(research).evaluator_ms / 1000) / pair_seconds
    if budget.wall_seconds:
        left = budget.wall_seconds - research.row().wall_seconds
        # The last drain and boundary can eat into what was held back, and that must not cost a run its verdict.
        room["wall_seconds"] = (left if again else max(left, budget.wall_seconds / 5)) / pair_seconds
    return {name: max(0, int(repeats)) for name, repeats in room.items()}


def why_unaffordable(research: Research, task: Task, look: ConfirmationRow, *, again: bool = False) -> str | None:
    if look.look > len(looks(research)):  # one that has begun was paid for
        for name, repeats in _affordable_repeats(research, task, again).items():
            if repeats < look.repeats:
                return f"budget.{name} has no room for {look.repeats} repeats of the best and of the baseline"
    return None


async def take_look(scheduler: Scheduler, lease: Lease, look: ConfirmationRow) -> Confirmed:
    research, task = scheduler.research, scheduler.task
    with research.store.write() as session:
        session.merge(look)
    logger.info("Confirming %s against the baseline on %d fresh seeds.", look.variant[:12], look.repeats)
    arms = [scheduler.variants.get(look.variant), scheduler.variants.baseline]
    evaluations = []
    for repeat in range(look.first_repeat, look.first_repeat + look.repeats):
        seed = confirmation_seed(research.seed, repeat)
        # Each arm goes first in turn, so that a drift over time favours neither.
        for arm in arms[:: -1 if repeat % 2 else 1]:
            ordinal = 2 * repeat + arms.index(arm)
            result = unplanned_result(
                Kind.CONFIRMATION, look.generation, ordinal, arm, look.stage, seed, f"Look {look.look}."
            )
            evaluations.append(
                scheduler.evaluate(f"confirm-{ordinal}", result, arm, Payer(research.name, look.generation))
            )
    results = await watched(scheduler, lease, asyncio.gather(*evaluations))
    outcome = outcome_of(sorted(results, key=lambda item: item.result.ordinal), task, look.look)
    with research.store.write() as session:
        lease.fence(session)
        session.get_one(ConfirmationRow, (research.name, look.look)).outcome = plain(outcome)
    await finish_late_work(scheduler, lease)
    return outcome
