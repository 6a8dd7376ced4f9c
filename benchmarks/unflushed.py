"""Not waiting for the disk, in tests and while a benchmark builds its input. Only a power cut would tell."""

import os
import sqlite3

from sqlalchemy import Pool, event


def stop_flushing():
    os.fsync = lambda descriptor: None
    event.listen(Pool, "checkout", _unsynchronized)


def _unsynchronized(connection, record, _proxy):
    if isinstance(connection, sqlite3.Connection) and "synchronous" not in record.info:
        record.info["synchronous"] = connection.execute("pragma synchronous").fetchone()[0]
        connection.execute("pragma synchronous = off")
