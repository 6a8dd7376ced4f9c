import asyncio

import dagster as dg
import pytest

from praxist_pipeline.evidence import maturity
from praxist_pipeline.files import digest_bytes
from praxist_pipeline.missions.ledger import spent
from tests.cohort.staging import Staging, attempt, eventually
from tests.dagster.front_end import materialize_command, recipe_environment
from tests.evaluation.tasks import gone
from tests.workbench import PARABOLA

VERSION = "dagster/data_version"
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@pytest.fixture
def materialize(definitions, instance):
    def run(task, generation, only=None):
        return (
            definitions(task)
            .get_job("t_generation")
            .execute_in_process(
                QUIET,
                instance,
                f"gen_{generation:04d}",
                raise_on_error=False,
                asset_selection=only and [dg.AssetKey(["t", only])],
            )
        )

    return run


def made(result):
    return {event.asset_key.path[1]: event.materialization for event in result.get_asset_materialization_events()}


def failure(result):
    return result.get_step_failure_events()[0].step_failure_data.error.message


def test_materializations_can_be_audited_and_repeating_one_changes_and_spends_nothing(bench, materialize, instance):
    task = bench.task()
    materialize(task, 0)
    first = made(result := materialize(task, 1))
    before = bench.results(), spent(bench.research()), bench.marker(1)
    again = made(materialize(task, 1))

    for name, one in first.items():
        columns = [column.name for column in one.metadata["dagster/column_schema"].schema.columns]
        assert columns and all(list(record.data) == columns for record in one.metadata["preview"].records)
        assert len(one.metadata["preview"].records) == min(12, one.metadata["dagster/partition_row_count"].value)
        assert again[name].tags[VERSION] == one.tags[VERSION]
    for name, upstream in {"peer_results": "inherited_state", "frontier": "findings", "boundary": "agenda"}.items():
        # Dagster records the digest of the versions of an input's partitions.
        expected = digest_bytes(first[upstream].tags[VERSION].encode())
        assert first[name].tags[f"dagster/input_data_version/t/{upstream}"] == expected
    assert first["peer_results"].metadata["ok"].value == bench.marker(1)["results"]
    assert first["inherited_state"].metadata["previous boundary"].url.endswith("partition=gen_0000")
    assert [check.passed for check in result.get_asset_check_evaluations()] == [True] * 4
    assert any("Generation 1 committed" in entry.user_message for entry in instance.all_logs(result.run_id))
    assert (bench.results(), spent(bench.research()), bench.marker(1)) == before


def test_generation_2_before_1_fails_at_once_and_names_1(bench, materialize):
    bench.advance(task := bench.task(), 1)

    assert "needs generation 1 (gen_0001)" in failure(materialize(task, 2))
    assert {row["generation"] for row in bench.results()} == {0}


def test_a_failed_check_blocks_the_boundary(bench, materialize, monkeypatch):
    task = bench.task(PARABOLA.replace("    return {", '    return {"effort_ratio": 0.1 if p["x"] else 1, '))
    everything_is_mature = maturity.Assessment(maturity.Maturity.MATURE, None)
    monkeypatch.setattr("praxist_pipeline.assets.validated_summaries.assess", lambda *_: everything_is_mature)
    result = materialize(task, 0)

    assert [check.passed for check in result.get_asset_check_evaluations()] == [False]
    assert list(made(result)) == ["inherited_state", "peer_results", "validated_summaries"]
    assert "boundary needs agenda" in failure(materialize(task, 0, only="boundary"))
    assert bench.research().committed() == 0


def test_the_page_is_written_at_the_end_of_a_short_run_or_when_asked_for(bench, materialize, monkeypatch):
    page = bench.home / "researches" / "t" / "report.html"
    materialize(task := bench.task(generations=2), 0)
    assert not page.exists()
    materialize(task, 1)
    assert "boundary of generation 1" in page.read_text()

    monkeypatch.setattr("praxist_pipeline.assets.report.MOST_RESULTS_UNASKED", 10)
    materialize(task := bench.task(generations=3), 2)
    assert not page.exists()
    materialize(task, 2, only="report")
    assert "boundary of generation 2" in page.read_text()


@pytest.mark.soak
def test_the_dagster_command_needs_no_home_and_no_task(bench):
    bench.run(*materialize_command("digits", 0))

    assert bench.research("digits").committed() == 1


@pytest.mark.soak
def test_the_recipe_names_the_line_of_a_broken_task(bench):
    environment = recipe_environment(bench, bench.task(cohort={"pears": 2}))

    assert 'unknown key "pears"' in bench.run(*materialize_command("t", 0), env=environment, exits=1).stderr


@pytest.mark.soak
def test_one_generation_launched_twice_at_once_commits_once_and_prax_run_goes_on(bench_on_each_database):
    bench = bench_on_each_database
    environment = {"PRAX_TASKS": str(task := bench.task())}
    both = [bench.start(*materialize_command("t", 0), env=environment) for _ in range(2)]
    outputs = [process.communicate()[1] for process in both]
    assert [process.returncode for process in both] == [0, 0], outputs
    bench.prax("run", task, "--generations", 2)
    bench.run(*materialize_command("t", 2), env=recipe_environment(bench))
    bench.advance(task, 3, name="unbroken")

    assert sum("Generation 0 committed" in output for output in outputs) == 1
    assert [row["metrics"] for row in bench.results()] == [row["metrics"] for row in bench.results("unbroken")]


def test_terminating_a_run_during_its_boundary_cancels_late_work(bench, materialize, monkeypatch):
    def terminate(*_):
        raise dg.DagsterExecutionInterruptedError

    async def play(lab):
        experiment = asyncio.ensure_future(attempt(lab, 50))
        await eventually(staging.started)
        monkeypatch.setattr("praxist_pipeline.cohort.cohort.Cohort.past_the_cap", True)
        await experiment

    staging = Staging(bench, monkeypatch)
    staging.peers(play)
    monkeypatch.setattr("praxist_pipeline.assets.agenda.write_agenda", terminate)
    try:
        assert not materialize(staging.task(held=[50], synthesis_trigger={"drain_seconds": 0}), 0).success
        assert gone(staging.log()[-1][3])
    finally:
        staging.release("everything")
    assert (staging.by_x()[50]["status"], staging.by_x()[50]["attempts"]) == ("unresolved", 0)
