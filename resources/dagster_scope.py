"""The Dagster resource that gives a run its scope."""

from collections.abc import Iterator
from contextlib import closing

import dagster as dg
from dagster._core.errors import raise_execution_interrupts

from praxist_pipeline.resources.generation import cancel_late_work
from praxist_pipeline.resources.liveness import mark_alive, wait_for_earlier_generations
from praxist_pipeline.resources.scope import RunScope
from praxist_pipeline.store.database import Store

SCOPE = "scope"


@dg.resource(description="The store, and the lease on each research that the run advances.")
def run_scope(context: dg.InitResourceContext) -> Iterator[RunScope]:
    instance, run = context.instance, context.run
    assert instance and run and context.log
    mark_alive(instance, run.run_id)
    # Before any step, so that a waiting run holds none of the pool's slots for steps.
    with raise_execution_interrupts():
        wait_for_earlier_generations(instance, run, context.log)
    scope = RunScope(Store.default(), f"Dagster run {run.run_id}", dagster_run=run.run_id)
    if record := instance.get_run_record_by_id(run.run_id):
        scope.requested_at = record.create_timestamp
    try:
        yield scope
    finally:
        with closing(scope.store), closing(scope):
            if _was_interrupted(scope, instance.get_run_by_id(run.run_id)):
                cancel_late_work(scope)


def _was_interrupted(scope: RunScope, run: dg.DagsterRun | None) -> bool:
    terminated = run is not None and run.status in (dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED)
    return terminated or isinstance(scope.failure, KeyboardInterrupt | dg.DagsterExecutionInterruptedError)
