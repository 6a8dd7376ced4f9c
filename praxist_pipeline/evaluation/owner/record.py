"""The files by which any process can tell how an attempt stands.

The lock on the log is taken before an attempt is sent to its owner and travels with it. So it is held without a gap
from before the start until the outcome is written, and a free lock without an outcome means that none will come.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import json
import os
from typing import NamedTuple

NO_SPACE = (errno.ENOSPC, errno.EDQUOT)
DISK_FULL = "the disk is full"
# Shorter attempts cost less to repeat after a power cut than to flush.
FLUSH_AFTER_SECONDS = 5


class Record(NamedTuple):
    ending: str
    started: float
    finished: float
    exit_status: int | None = None
    cause: str | None = None
    checkpoint_ready: bool = False
    denied: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()
    """The files that an agent removed."""
    summary_bytes: int | None = None


class AttemptFiles:
    def __init__(self, folder: str, token: str) -> None:
        self.folder = folder
        self.output = f"{folder}/output"
        self.checkpoint = f"{folder}/checkpoint"
        self.root = f"{folder}/{token}"
        self.log = f"{self.root}/log"
        self.outcome = f"{self.root}/outcome"
        self.cancel = f"{self.root}/cancel"
        self.exchange = f"{self.root}/exchange"
        self.changed = f"{self.root}/changed"

    def claim(self) -> int | None:
        """The locked log, for the one caller that may start the attempt."""
        try:
            log = self.lock(os.O_EXCL)
        except FileExistsError:
            return None
        if log is not None and os.path.lexists(self.outcome):
            os.close(log)
            return None
        return log

    def lock(self, flags: int = 0) -> int | None:
        """The log, open and locked, unless another holds it."""
        os.makedirs(self.root, exist_ok=True)
        log = os.open(self.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND | flags, 0o666)
        try:
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(log)
            return None
        return log

    def running(self) -> bool:
        try:
            with open(self.log, "rb") as log:
                fcntl.flock(log, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def write(self, record: Record, summary: bytes | bytearray | None = None) -> None:
        header = record._replace(summary_bytes=None if summary is None else len(summary))
        draft = f"{self.outcome}.draft"
        try:
            with open(draft, "wb") as file:
                file.write(json.dumps(header).encode() + b"\n")
                file.write(summary or b"")
                file.flush()
                if record.finished - record.started > FLUSH_AFTER_SECONDS:
                    os.fsync(file.fileno())
            os.rename(draft, self.outcome)
        except OSError as error:
            if error.errno not in NO_SPACE:
                raise
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)
            os.symlink("log", self.outcome)  # needs no block on the disk, and cannot dangle

    def read(self) -> tuple[Record, bytes | None] | None:
        try:
            if os.path.islink(self.outcome):
                moment = os.lstat(self.outcome).st_mtime
                return Record("disk_full", moment, moment, cause=DISK_FULL), None
            with open(self.outcome, "rb") as file:
                record, summary = Record(*json.loads(file.readline())), file.read()
        except (FileNotFoundError, ValueError):  # a power cut can leave it torn
            return None
        if record.summary_bytes is None:
            return record, None
        return (record, summary) if len(summary) == record.summary_bytes else None
