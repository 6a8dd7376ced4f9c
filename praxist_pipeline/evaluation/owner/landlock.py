"""Landlock: which files a process and its descendants may use, and whom they may signal."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterable

from .linux import IS_LINUX, O_PATH, syscall

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, MAKE_CHAR, MAKE_BLOCK, TRUNCATE = (1 << n for n in (0, 1, 2, 3, 6, 11, 14))
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE
READ = EXECUTE | READ_FILE | READ_DIR
WRITE = (1 << 15) - 1 - MAKE_CHAR - MAKE_BLOCK
SCOPE_ABSTRACT_SOCKETS, SCOPE_SIGNALS = 1, 2
GUARDS_TRUNCATION, GUARDS_SIGNALS = 3, 6
"""The first versions that do."""
BENEATH = 1


def version() -> int:
    try:
        return syscall(CREATE_RULESET, 0, 0, 1) if IS_LINUX else 0
    except OSError:
        return 0


class Ruleset:
    """A rule holds on to a file, not to its name. A folder's path ends in a slash."""

    def __init__(self, version: int, *, network: bool) -> None:
        self._handled = (1 << (12 + min(version, 3))) - 1
        scopes = SCOPE_SIGNALS | (0 if network else SCOPE_ABSTRACT_SOCKETS)
        attributes = struct.pack("QQQ", self._handled, 0, scopes if version >= GUARDS_SIGNALS else 0)
        self.descriptor = syscall(CREATE_RULESET, attributes, len(attributes), 0)

    def allow(self, rights: Iterable[tuple[str, int]]) -> None:
        for path, wanted in rights:
            try:
                file = os.open(path, O_PATH | os.O_NOFOLLOW)
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                continue
            possible = self._handled & (-1 if path.endswith("/") else FILE_RIGHTS)
            try:
                syscall(ADD_RULE, self.descriptor, BENEATH, struct.pack("=Qi", wanted & possible, file), 0)
            finally:
                os.close(file)

    def enter(self) -> None:
        syscall(RESTRICT_SELF, self.descriptor, 0)
