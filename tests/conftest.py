import gc

import pytest
from hypothesis import HealthCheck, settings

from benchmarks.unflushed import stop_flushing

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
stop_flushing()
gc.set_threshold(100_000)


def pytest_collection_finish():
    gc.freeze()  # the libraries, which each full collection would walk again


def _workbench(folder, url=None):
    from tests.workbench import Workbench

    bench = Workbench(folder, url)
    yield bench
    bench.close()


@pytest.fixture
def bench(tmp_path):
    yield from _workbench(tmp_path)


@pytest.fixture(scope="session")
def postgres():
    import psycopg

    from benchmarks.postgres import Postgres

    with Postgres() as server:
        with psycopg.connect(server.new_database(), autocommit=True) as connection:
            connection.execute("alter system set fsync = off")
            connection.execute("select pg_reload_conf()")
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None


@pytest.fixture
def bench_on_each_database(tmp_path, database_url):
    yield from _workbench(tmp_path, database_url)
