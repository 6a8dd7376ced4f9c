"""`prax run`: the asset graph, one Dagster run per generation, in this process."""

import gc
import logging

import dagster as dg

from praxist_pipeline.assets.group import ResearchGroup
from praxist_pipeline.cohort.confirming import next_look, why_unaffordable
from praxist_pipeline.cohort.endings import why_barren, why_budget_is_spent
from praxist_pipeline.cohort.loop import finish_late_work
from praxist_pipeline.errors import PraxError
from praxist_pipeline.home import partition_key
from praxist_pipeline.missions.researches import plan_generations
from praxist_pipeline.reports.manifest import restore_views
from praxist_pipeline.resources.dagster_scope import SCOPE
from praxist_pipeline.resources.generation import Generation, cancel_late_work
from praxist_pipeline.resources.instance import fail_abandoned_run, open_instance
from praxist_pipeline.resources.liveness import fail_dead_runs
from praxist_pipeline.resources.scope import RunScope
from praxist_pipeline.store.markers import check_published
from praxist_pipeline.store.research import Research

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}

logger = logging.getLogger(__name__)


def group_of(research: Research) -> ResearchGroup:
    return ResearchGroup(research.name, research.row().planned, [research.task(research.committed()), research.task()])


def advance(scope: RunScope, name: str, generations: int) -> None:
    """Run until that many generations are committed in all, or until there is a reason to end sooner."""
    scope.final_generation = generations - 1
    lease = scope.take_lease(name, generations - 1)
    research = lease.research
    with scope.store.write() as session:
        plan_generations(session, research, generations)
    check_published(research, range(research.committed()))
    restore_views(research)
    with open_instance(scope.store.home, scope.store.url) as instance:
        fail_abandoned_run(instance, lease.abandoned_run)
        fail_dead_runs(instance)
        launcher = _Launcher(scope, research, instance)
        try:
            barren = launcher.run_generations(generations)
            launcher.wind_up(confirm=barren is None)
        except KeyboardInterrupt:
            cancel_late_work(scope)
            raise
    if barren:
        raise PraxError(barren)


class _Launcher:
    def __init__(self, scope: RunScope, research: Research, instance: dg.DagsterInstance) -> None:
        self.scope, self.research, self.instance = scope, research, instance
        self.lease = scope.leases[research.name]
        self.group = group_of(research)
        job = self.group.job()
        definitions = dg.Definitions(
            assets=self.group.assets(), jobs=[job], resources={SCOPE: scope}, executor=dg.in_process_executor
        )
        self.job = definitions.resolve_job_def(job.name)

    def run_generations(self, generations: int) -> str | None:
        """Returns why the research is barren, if that ended the run."""
        research, first = self.research, self.research.committed()
        while (number := research.committed()) < generations and not self.scope.is_stopped(research):
            if research.generation(number).context is None and (spent := why_budget_is_spent(self.lease)):
                logger.warning(spent)
                break
            self._materialize(number)
            if number == first:  # what is loaded by now stays, so no later collection need look at it
                gc.freeze()
            if research.committed() == number:
                logger.info("Generation %d has no work left and stays open until the next is started.", number)
                break
            if barren := why_barren(research):
                return barren
        return None

    def wind_up(self, *, confirm: bool) -> None:
        research = self.research
        committed = research.committed()
        if committed and confirm and self._owes_a_look():
            self._materialize(committed - 1, only=("confirmation", "report"))
        last = Generation(self.scope, research.name, committed - 1)
        if committed:
            last.with_scheduler(lambda scheduler: finish_late_work(scheduler, self.lease))

    def _owes_a_look(self) -> bool:
        """As when nothing was left to run, or the budget lapsed just after the last generation's own chance."""
        research, task = self.research, self.research.task()
        at_its_end = research.committed() > (self.scope.final_generation or 0) or why_budget_is_spent(self.lease)
        look = next_look(research, task) if at_its_end and not self.scope.is_stopped(research) else None
        return look is not None and why_unaffordable(research, task, look) is None

    def _materialize(self, number: int, only: tuple[str, ...] = ()) -> None:
        result = self.job.execute_in_process(
            run_config=QUIET,
            instance=self.instance,
            partition_key=partition_key(number),
            asset_selection=[self.group.key(stage.name) for stage in self.group.stages if stage.name in only] or None,
            raise_on_error=False,
        )
        if result.success:
            return
        if isinstance(self.scope.failure, Exception):
            raise self.scope.failure
        for check in result.get_asset_check_evaluations():
            if not check.passed:
                raise PraxError(
                    f"{check.asset_key.path[-1]} of generation {number} failed its check, so the generation was not "
                    f"committed: {check.description}. This is a fault in praxist-pipeline, not in your task."
                )
        errors = [event.step_failure_data.error for event in result.get_step_failure_events()]
        if self.scope.failure or not errors or any(error and "Interrupt" in (error.cls_name or "") for error in errors):
            raise KeyboardInterrupt
        raise PraxError(f"Dagster run {result.run_id} failed: {errors[0]}")
