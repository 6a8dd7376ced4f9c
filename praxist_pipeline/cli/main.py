"""The prax command. Each command imports what it needs when it runs, so that the others stay quick."""

import atexit
import gc
import os
import sys

import typer

from praxist_pipeline.cli import (
    evaluations,
    exporting,
    importing,
    people,
    report,
    running,
    showing,
    status,
    steering,
    tasks,
    team,
    ui,
    variants,
    verifying,
)
from praxist_pipeline.cli.terminal import say
from praxist_pipeline.errors import PraxError, explained
from praxist_pipeline.garbage import collect_rarely

app = typer.Typer(
    name="prax",
    help="Run generations of research peers against your evaluator, and audit what they found.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

# In the order of a research's life, which is the order of --help.
_WORKING = (tasks, importing, running, status, evaluations, steering, variants)
for module in (*_WORKING, showing, verifying, exporting, report, ui, team, people):
    module.register(app)


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":  # file names are part of the record, and must read the same anywhere
        os.execve(sys.executable, [sys.executable, "-Xutf8", *sys.orig_argv[1:]], {**os.environ, "PYTHONUTF8": "1"})
    collect_rarely()
    atexit.register(gc.freeze)  # or the last collection takes a fifth of a short command's time
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as raised:
        error = explained(raised)
        if not isinstance(error, PraxError):
            raise
        say(str(error), error=True)
        sys.exit(error.exit_code)
