"""Confining a step: Landlock for files and signals, seccomp for the rest, and no capabilities to undo either."""

from __future__ import annotations

import contextlib
import ctypes
import os
import socket
import struct
import time
from collections.abc import Callable

from . import folders, landlock, linux, seccomp
from .broker import Broker
from .messages import NOTHING, Plan, Step, attached, receive

SHARED_MEMORY = "/dev/shm"
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty")
# A rule does not follow a file that is replaced, and each use leaves dead rules that every later step must copy.
RULES_LAST_SECONDS, RULES_LAST_USES = 2, 32
CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_NOSUID, MS_REC, MS_SLAVE = 2, 0x4000, 0x80000
CAPABILITIES_VERSION, CAP_DAC_OVERRIDE = 0x20080522, 1 << 1


class Confinement:
    """Made by the owner, entered by its child."""

    def __init__(self, rules: landlock.Ruleset, calls: seccomp.Filter, broker: Callable[[int], Broker]) -> None:
        self._rules, self._calls, self._broker = rules, calls, broker
        self._owner_end, self._child_end = socket.socketpair()
        self._descriptors: list[int] = []
        # Root keeps its reach over other users' files, within the rules: mounted data seldom belongs to root.
        kept = CAP_DAC_OVERRIDE if os.geteuid() == 0 else 0
        self._header = ctypes.create_string_buffer(struct.pack("Ii", CAPABILITIES_VERSION, 0))
        self._capabilities = struct.pack("6I", kept, kept, 0, 0, 0, 0)
        self._set_capabilities = linux.libc.capset

    def enter(self) -> None:
        linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
        if self._set_capabilities(self._header, self._capabilities):
            linux.checked(self._set_capabilities(self._header, bytes(24)))
        self._rules.enter()
        if (listener := self._calls.enter()) is not None:
            self._child_end.sendmsg([NOTHING], attached(listener))

    def handlers(self) -> dict[int, Callable[[], bool]]:
        self._child_end.close()
        message = receive(self._owner_end)
        if message is None:
            return {}
        self._descriptors.append(message[1])
        return {message[1]: self._broker(message[1]).answer}

    def close(self) -> None:
        self._owner_end.close()
        self._child_end.close()
        for descriptor in self._descriptors:
            os.close(descriptor)


class StepRules:
    """Rules cannot be taken back, so a step's ruleset serves again only once the last attempt's folders are gone."""

    def __init__(self, plan: Plan, rights: list[tuple[str, int]], writable: tuple[str, ...]) -> None:
        self.ruleset = landlock.Ruleset(plan.landlock, network=plan.network)
        self.ruleset.allow([*rights, *((path, landlock.WRITE) for path in writable)])
        self._writable, self._made, self._uses = writable, time.monotonic(), 0
        self.admitted: list[str] = []
        """The last attempt's folders, until they are removed."""

    def can_serve(self, writable: tuple[str, ...]) -> bool:
        is_fresh = self._uses < RULES_LAST_USES and time.monotonic() - self._made < RULES_LAST_SECONDS
        return is_fresh and writable == self._writable and not self.admitted

    def admit(self, kept: list[str]) -> None:
        self.admitted, self._uses = kept, self._uses + 1
        self.ruleset.allow((f"{folder}/", landlock.WRITE) for folder in kept)


class Sandbox:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._filters = {gpus: seccomp.Filter(plan.landlock, network=plan.network, gpus=gpus) for gpus in (False, True)}
        used = [os.path.realpath(plan.work), *(path for step in plan.steps for path in step.readable + step.writable)]
        private = not any(path.startswith(f"{SHARED_MEMORY}/") for path in used) and _try_own_mounts()
        self.shared_memory = SHARED_MEMORY if private else None
        """Set where no one else shares it."""
        self._rights = {step.name: self._rights_of(step) for step in plan.steps}
        self._rules: dict[str, StepRules] = {}

    def _rights_of(self, step: Step) -> list[tuple[str, int]]:
        own = ("/dev/ptmx", "/dev/pts/", f"{SHARED_MEMORY}/") if self.shared_memory else ()
        return [
            *((path, landlock.WRITE) for path in (*DEVICES, *own, *step.writable)),
            *((path, landlock.WRITE & ~landlock.READ_DIR) for path in (() if own else self._plan.shared_memory)),
            *((path, landlock.READ) for path in step.readable),
            *((path, landlock.READ_DIR) for path in step.listable),
        ]

    def confinement(
        self, step: Step, room: list[str], kept: list[str], tmp: str, denied: list[str], *, gpus: bool
    ) -> Confinement:
        """The `room` folders last from one attempt to the next, and the `kept` ones are this attempt's alone."""
        own = [f"{folder}/" for folder in room]
        lasting = (*own, *(self._plan.devices if gpus else ()))
        rules = self._rules.pop(step.name, None)
        if rules and not rules.can_serve(lasting):
            os.close(rules.ruleset.descriptor)
            rules = None
        rules = self._rules[step.name] = rules or StepRules(self._plan, self._rights[step.name], lasting)
        rules.admit(kept)
        writable = [*own, *kept, *step.writable, *filter(None, [self.shared_memory])]
        return Confinement(rules.ruleset, self._filters[gpus], lambda listener: Broker(listener, writable, tmp, denied))

    def note_removal(self, kept: list[str]) -> None:
        for rules in self._rules.values():
            if rules.admitted is kept:
                rules.admitted = []

    def clear_shared_memory(self) -> None:
        if self.shared_memory:
            folders.empty(self.shared_memory)


def _try_own_mounts() -> bool:
    """Tried in a child first: some systems allow the first step and refuse the second, and there is no way back."""
    pid = os.fork()
    if pid == 0:
        with contextlib.suppress(OSError):
            _make_own_mounts()
            os._exit(0)
        os._exit(1)
    if os.waitpid(pid, 0)[1]:
        return False
    _make_own_mounts()
    return True


def _make_own_mounts() -> None:
    """Shared memory and terminals that no other process has."""
    user, group = os.geteuid(), os.getegid()
    linux.checked(linux.libc.unshare(CLONE_NEWNS | (CLONE_NEWUSER if user else 0)))
    if user:
        for name, content in (
            ("setgroups", "deny"),
            ("uid_map", f"{user} {user} 1"),
            ("gid_map", f"{group} {group} 1"),
        ):
            with open(f"/proc/self/{name}", "w") as file:
                file.write(content)
    for kind, target, flags, options in (
        (None, b"/", MS_REC | MS_SLAVE, None),
        (b"tmpfs", SHARED_MEMORY.encode(), MS_NOSUID, b"size=100%"),
        (b"devpts", b"/dev/pts", MS_NOSUID, b"newinstance,ptmxmode=0666"),
    ):
        linux.checked(linux.libc.mount(kind, target, kind, ctypes.c_ulong(flags), options))
