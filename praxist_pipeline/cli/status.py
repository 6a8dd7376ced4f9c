"""prax status."""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import repeat
from typing import TYPE_CHECKING, Annotated

import typer

from praxist_pipeline.cli.arguments import JsonOption, complete_name, named_research
from praxist_pipeline.cli.terminal import counted, labelled, pairs, say, say_json

if TYPE_CHECKING:
    from praxist_pipeline.reports.status import ResearchStatus
    from praxist_pipeline.store.research import Research

WATCH_SECONDS = 1.0
CLEAR_SCREEN = "\x1b[H\x1b[J"


def status(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Default: list every research.", autocompletion=complete_name)
    ] = None,
    as_json: JsonOption = False,
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Show each change, until Ctrl-C.")] = False,
) -> None:
    """The state of one research, or a list of all."""
    from praxist_pipeline.reports.status import research_status

    shown = None
    with suppress(KeyboardInterrupt):
        for researches in repeat([named_research(name)]) if name else _every_research():
            if (states := [*map(research_status, researches)]) != shown:
                _show(shown := states, one=bool(name), as_json=as_json, watch=watch)
            if not watch:
                return
            time.sleep(WATCH_SECONDS)


def _every_research() -> Iterator["list[Research]"]:
    """Looked up afresh each time. Even the store may appear only later."""
    from praxist_pipeline.store.database import Store
    from praxist_pipeline.store.research import Research, research_names

    while (store := Store.existing()) is None:
        yield []
    while True:
        yield [Research(store, name) for name in research_names(store)]


def _show(states: "list[ResearchStatus]", *, one: bool, as_json: bool, watch: bool) -> None:
    if as_json:
        say_json(states[0] if one else states, indent=None if watch else 2)
        return
    if watch:
        print(CLEAR_SCREEN if sys.stdout.isatty() else "\n", end="")
    text = describe(states[0]) if one else "\n".join(map(_one_line, states))
    say(text or "There is no research here yet. `prax run TASK` starts one.")


def show_status(research: "Research") -> None:
    from praxist_pipeline.reports.status import research_status

    say(describe(research_status(research)))


def _progress(state: "ResearchStatus") -> str:
    running = f", being run by {state.running}" if state.running else ""
    return f"{state.name}: {state.committed_generations} of {state.planned_generations} generations committed{running}"


def _one_line(state: "ResearchStatus") -> str:
    from praxist_pipeline.reports.status import headline

    return f"{_progress(state)}. {headline(state)[0]}"


def _pending(state: "ResearchStatus") -> str | None:
    pending = state.pending
    if not (pending.results or pending.running or pending.submitted):
        return None
    counts = [counted(pending.results, "result"), f"{pending.running} {'running' if state.running else 'unfinished'}"]
    counts += [f"{counted(len(pending.submitted), 'submitted variant')} waiting"] * bool(pending.submitted)
    return f"generation {state.committed_generations} is {state.pending_state}: {', '.join(counts)}"


def describe(state: "ResearchStatus") -> str:
    from praxist_pipeline.reports.status import headline

    spent, best, baseline = state.spent, state.best, state.baseline
    money = f"US${spent.known_usd:.2f}" + (" and an unknown cost" if spent.usd is None else "")
    flagged = f"; {counted(state.descendants_of_retracted, 'descendant')} flagged"
    facts = {
        "Best": best and f"{best.variant[:12]}: {pairs(best.metrics)}",
        "Parameters": best and pairs(best.parameters),
        "Hypothesis": best and " ".join(best.hypothesis.split()),
        "Baseline": baseline and pairs({name: baseline.metrics[name] for name in (best or baseline).metrics}),
        "Origin": state.origin and f"carried over from {state.origin}",
        "Retracted": state.retracted and ", ".join(digest[:12] for digest in state.retracted) + flagged,
        "Results": ", ".join(f"{count} {name}" for name, count in state.results.items()),
        "Pending": _pending(state),
        "Last close": state.close_reason and f"{state.close_reason}, mature evidence {state.maturity_outcome}",
        "Spent": f"{money}, {spent.tokens:,} tokens, {spent.evaluator_seconds:,.1f} s of evaluator time "
        f"in {timedelta(seconds=round(spent.wall_seconds))}",
        "Halted": state.halted,
    }
    return "\n".join([_progress(state), "", *headline(state), "", *labelled(facts)])


def register(app: typer.Typer) -> None:
    app.command()(status)
