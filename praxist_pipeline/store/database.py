"""Opening the database, on SQLite or PostgreSQL, and its transactions."""

import os
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, Executable, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError
from sqlmodel import Session

from praxist_pipeline.errors import InvalidInput, require_extra
from praxist_pipeline.files import locked
from praxist_pipeline.home import default_home

REVISION = "0001"
# Dagster keeps its own alembic_version table in the same PostgreSQL database.
VERSION_TABLE = "prax_version"
SQLITE_FILE = "prax.db"
MIGRATION_LOCK = 0x70726178


def configured_url() -> str | None:
    return os.environ.get("PRAX_DATABASE_URL") or None


class Store:
    def __init__(self, home: Path, url: str | None = None) -> None:
        self.home = home
        self.url = url
        self.engine = _postgres(url) if url else _sqlite(home / SQLITE_FILE)
        self._writer = self.engine.execution_options(writes=True)
        weakref.finalize(self, self.engine.dispose)
        self._migrate()

    @classmethod
    def default(cls) -> "Store":
        return cls(default_home(), configured_url())

    @classmethod
    def existing(cls) -> "Store | None":
        """The default store, without creating one."""
        return cls.default() if configured_url() or (default_home() / SQLITE_FILE).exists() else None

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine, expire_on_commit=False, autoflush=False) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction. Never await inside it: on SQLite it holds the only write lock."""
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session

    def fetch(self, query: Executable, **parameters: object) -> Sequence[Any]:
        """Plain rows of a statement that was built once: a third of the cost of a session, for the hot reads."""
        with self.engine.connect() as connection:
            return connection.execute(query, parameters).all()

    def clock(self, session: Session) -> float:
        """Seconds since the epoch on the database's clock, which every machine shares."""
        query = "extract(epoch from clock_timestamp())" if self.url else "(julianday('now') - 2440587.5) * 86400"
        return float(session.connection().scalar(text(f"select {query}")))

    def close(self) -> None:
        self.engine.dispose()

    def _migrate(self) -> None:
        # Two first commands at once must not both switch SQLite to WAL or create the tables.
        with locked(self.home):
            with self.engine.connect() as connection:
                if _revision(connection) == REVISION:
                    return
            with self._writer.begin() as connection:
                if self.url:
                    connection.execute(text(f"select pg_advisory_xact_lock({MIGRATION_LOCK})"))
                _upgrade(connection)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.scalar(text(f"select version_num from {VERSION_TABLE}"))
    if revision and revision > REVISION:
        raise InvalidInput("This database was written by a newer praxist-pipeline. Upgrade to open it.")
    return revision


def _upgrade(connection: Connection) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
    command.upgrade(settings, "head")


def _postgres(url: str) -> Engine:
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        parsed = None
    if parsed is None or parsed.get_backend_name() not in ("postgres", "postgresql"):
        raise InvalidInput("PRAX_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE.")
    require_extra("postgres", "psycopg", "PRAX_DATABASE_URL")
    return create_engine(parsed.set(drivername="postgresql+psycopg"), pool_pre_ping=True, hide_parameters=True)


def _sqlite(path: Path) -> Engine:
    url = make_url("sqlite://").set(database=str(path))
    engine = create_engine(url, connect_args={"timeout": 120, "isolation_level": None}, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.execute("pragma journal_mode = wal")
        connection.execute("pragma synchronous = full")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A writer takes the lock first, so that what it reads still holds when it writes.
        driver: Any = connection.connection.driver_connection
        driver.execute("begin immediate" if connection.get_execution_options().get("writes") else "begin")

    return engine
