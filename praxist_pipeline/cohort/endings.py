"""Reasons not to start another generation."""

from praxist_pipeline.cohort.budget import SearchBudget
from praxist_pipeline.missions.tracks import OWN_TRACK, tracks_of
from praxist_pipeline.planning.memory import Memory
from praxist_pipeline.store.leases import Lease
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.lifecycle import CloseReason


def why_budget_is_spent(lease: Lease) -> str | None:
    research = lease.research
    last, task = research.committed() - 1, research.task()
    if last < 0:
        return None
    closed_by_it = (
        research.generation(last).close_reason == CloseReason.BUDGET and research.task(last).budget == task.budget
    )
    if closed_by_it or not SearchBudget.admits_a_generation(lease, task):
        return f"The budget of {research.name} is spent. Raise `budget` in its task to go on."
    return None


def why_barren(research: Research) -> str | None:
    """Until the task's settings change. People who bring their own tracks are never locked out."""
    last, task = research.committed() - 1, research.task()
    if last < 0 or task.rounds == "manual" or research.task(last) != task:
        return None
    with research.store.read() as session:
        if any(track.number != OWN_TRACK for track in tracks_of(session, research.name, last + 1)):
            return None
    memory = research.decided(last, Memory)
    if memory.barren_generations < task.cohort.max_barren_generations:
        return None
    cause = f"The commonest error: {memory.barren_error}" if memory.barren_error else "No peer made an experiment."
    return f"{memory.barren_generations} generations in a row gave no usable result. {cause}"
