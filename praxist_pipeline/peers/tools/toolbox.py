"""One peer's tools, and the news that it has not heard yet."""

import asyncio
from collections.abc import Collection
from typing import Any

from pydantic import Field

from praxist_pipeline.peers.lab import Event, EventKind, Frozen, Lab
from praxist_pipeline.peers.tools.approaches import approach_tools
from praxist_pipeline.peers.tools.experiments import EXPERIMENT
from praxist_pipeline.peers.tools.knowledge import PUBLISH, REMEMBER
from praxist_pipeline.peers.tools.reading import reading_tools
from praxist_pipeline.peers.tools.records import INSPECT
from praxist_pipeline.peers.tools.scratch import RUN
from praxist_pipeline.peers.tools.tool import Arguments, Refused, Tool
from praxist_pipeline.peers.wording import clip, joined, one_line, steering_line
from praxist_pipeline.store.tables.lifecycle import SteeringKind
from praxist_pipeline.task.variants import EditRefused

MAX_REPLY_CHARACTERS = 12_000
MAX_WAIT_SECONDS = 600
MAX_NEWS = 5
REFUSED = "Refused: "
CLOSING = "The generation is closing: no new work starts. Publish any last finding, then finish."


class Wait(Arguments):
    seconds: float = Field(default=60, gt=0)


class Toolbox:
    def __init__(self, lab: Lab, without: Collection[str] = ()) -> None:
        self.lab = lab
        wait = Tool("wait", "Sleep until another peer's finding, a free slot, a note or the close.", Wait, self._wait)
        tools = (EXPERIMENT, *reading_tools(lab.task), INSPECT, RUN, PUBLISH, REMEMBER, wait, *approach_tools(lab))
        self.tools = tuple(tool for tool in tools if tool.name not in without)
        self._steering_told = 0
        self._closing_told = False

    async def call(self, name: str, arguments: str | dict[str, Any], key: str) -> str:
        """A mistake gets an answer to act on. The same `key` again spends nothing."""
        try:
            tool = next((tool for tool in self.tools if tool.name == name), None)
            if tool is None:
                raise Refused(f"There is no tool {name[:80]!r}. Use: {', '.join(one.name for one in self.tools)}.")
            reply = await tool.act(self.lab, tool.parse(arguments), key)
        except (Refused, EditRefused, Frozen) as refusal:
            reply = f"{REFUSED}{refusal}"
        return clip(reply, MAX_REPLY_CHARACTERS).encode(errors="replace").decode().replace("\0", "")

    def news(self) -> str | None:
        return self._news(self.lab.take_events())

    async def _wait(self, lab: Lab, asked: Wait, key: str) -> str:
        clock = asyncio.get_running_loop().time
        deadline = clock() + min(asked.seconds, MAX_WAIT_SECONDS)
        news = self.news()
        while not news and not lab.closing and clock() < deadline:
            news = self._news(await lab.wait(deadline - clock()))
        return news or (CLOSING if lab.closing else "Nothing happened.")

    def _news(self, events: list[Event]) -> str | None:
        lab = self.lab
        # From the store, not from events: a note may have come while no run was live. Older ones are in the brief.
        steering = lab.research.steering(after=self._steering_told)
        self._steering_told = steering[-1].number if steering else self._steering_told
        notes = [row for row in steering if row.created_at > lab.track.created_at and row.kind != SteeringKind.SUBMIT]
        retracted = any(row.kind == SteeringKind.RETRACT for row in notes)
        others = [event.text for event in events if event.kind in (EventKind.FINDING, EventKind.RESULT, EventKind.SLOT)]
        newly_closing, self._closing_told = lab.closing and not self._closing_told, lab.closing
        if retracted:
            lab.retract(lab.research.retracted())
        return (
            joined(
                *map(steering_line, notes[-20:]),
                f"Your assigned parent is {lab.assignment.parent[:12]}." if retracted else None,
                *(one_line(text, 400) for text in others[-MAX_NEWS:]),
                CLOSING if newly_closing else None,
            )
            or None
        )
