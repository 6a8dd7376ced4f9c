import time

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from praxist_pipeline.errors import WrongState
from praxist_pipeline.store.database import VERSION_TABLE
from praxist_pipeline.store.leases import Busy, Lease
from praxist_pipeline.store.markers import commit
from praxist_pipeline.store.tables import all_tables
from praxist_pipeline.store.tables.lifecycle import LeaseRow
from tests.workbench import PARABOLA


def test_the_migrations_make_exactly_the_tables(bench_on_each_database):
    with bench_on_each_database.store.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})

        assert compare_metadata(context, all_tables()) == []


def test_sqlite_is_told_to_flush_every_commit(bench):
    with bench.store.engine.connect() as connection:
        assert connection.info["synchronous"] == 2  # as it was before the tests turned it off


def test_awkward_text_from_an_evaluator_is_stored_and_committed(bench_on_each_database):
    bench = bench_on_each_database
    awkward = """    if p["x"] > 0: raise ValueError("nul \\x00 é \\ud83d")
    return {"feedback": "nul \\x00 é \\ud83d", """
    bench.advance(
        bench.task(PARABOLA.replace("    return {", awkward), cohort={"peers": 2, "experiments_per_peer": 4}), 2
    )

    assert {row["status"] for row in bench.results()} == {"ok", "failed"}
    assert all("é" in (row["error"] or row["feedback"]) for row in bench.results())


def test_a_lease_on_another_machine_holds_until_it_lapses_and_then_fences_its_holder(bench_on_each_database):
    bench = bench_on_each_database
    research = bench.advance(bench.task(), 1)
    far = Lease(research, "a run far away", 1)
    far._released.set()  # its heartbeat stops, as if the machine slept

    def change(**values):
        with research.store.write() as session:
            session.get_one(LeaseRow, "t").sqlmodel_update(values)

    change(machine="elsewhere")
    with pytest.raises(Busy, match="a run far away"):
        Lease(research, "a second run", 1)
    change(expires_at=time.time() - 60)
    near = Lease(research, "a second run", 1)

    with pytest.raises(WrongState, match="lost its lease"):
        commit(far, 1, {})
    far.release()
    with pytest.raises(Busy, match="a second run"):
        Lease(research, "a third run", 1)
    near.release()
