"""Commands that steer a research, also while it runs."""

import getpass
from pathlib import Path
from typing import Annotated

import typer

from praxist_pipeline.cli.arguments import NameArgument, complete_variant, named_research, variants_of
from praxist_pipeline.cli.terminal import counted, say


def _author() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user often has no name
        return None


def note(
    name: NameArgument, text: Annotated[str, typer.Argument(metavar="TEXT", help="A hint or a ban, in plain words.")]
) -> None:
    """Give planners and peers a hint or a ban. They read it at their next turn."""
    from praxist_pipeline.missions import steering

    research = named_research(name)
    say(f"Noted in generation {steering.note(research, text, _author()).generation}.")
    task = research.task()
    if task.runtime.kind == "search" and not task.calls_models:
        say("Search peers and the rules planner read no text. To steer them, use `prax submit`.", error=True)


def submit(
    name: NameArgument,
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The variant's files, laid out as the baseline's.")],
    hypothesis: Annotated[
        str, typer.Option(metavar="TEXT", help="Why it should be better.")
    ] = "Submitted by a person.",
) -> None:
    """Enter a variant of your own. It is evaluated like any other."""
    from praxist_pipeline.missions import steering
    from praxist_pipeline.store.evidence import RESULT, read_evidence
    from praxist_pipeline.store.folders import variant_from_folder
    from praxist_pipeline.store.leases import current_lease

    variants = variants_of(name)
    research, task, variant = variants.research, variants.task, variant_from_folder(variants, directory)
    steering.submit(variants, variant, hypothesis, _author())
    short, deleted = variant.digest[:12], [path for path, ref in variant.changes.items() if ref is None]
    say(f"Submitted {short}, which changes {_some(variants.surface(variants.baseline, variant))}.")
    if deleted:
        say(f"It deletes {counted(len(deleted), 'editable file')} that {directory} lacks: {_some(deleted)}.")
    if read_evidence(research, task, RESULT.variant == variant.digest, RESULT.stage == task.full_stage):
        say(f"These files were evaluated before: prax show {research.name} {short}")
    elif current_lease(research)[1]:
        say("The run takes it up now, or in its next generation if this one is closing.")
    else:
        say(f"The next generation evaluates it: prax run TASK --generations {research.committed() + 1}")


def _some(names: list[str] | tuple[str, ...]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


def retract(
    name: NameArgument,
    variant: Annotated[
        str,
        typer.Argument(metavar="VARIANT", help="The start of its digest, or `best`.", autocompletion=complete_variant),
    ],
    why: Annotated[str, typer.Option(metavar="TEXT", help="Recorded, and shown to peers.")],
    with_descendants: Annotated[bool, typer.Option("--descendants", help="Also all that was built on it.")] = False,
) -> None:
    """Bar a variant from every lane and from being the best. This holds at once and for good."""
    from praxist_pipeline.missions import steering
    from praxist_pipeline.reports.lanes import named_variant
    from praxist_pipeline.store.inheritance import current_frontier

    variants = variants_of(name)
    research, barred = variants.research, named_variant(variants, variant)
    retraction = steering.retract(variants, barred, why, _author())
    say(f"{barred.digest[:12]} is retracted: {retraction.text}")
    parents, retracted = steering.origins(research), research.retracted()
    descendants = [digest for digest in steering.descendants(parents, [barred.digest]) if digest not in retracted]
    names = _some([digest[:12] for digest in descendants])
    if descendants and with_descendants:
        for digest in descendants:
            steering.retract(variants, variants.get(digest), f"It descends from {barred.digest[:12]}.", _author())
        say(f"Its descendants are retracted too: {names}.")
    elif descendants:
        say(f"Flagged as its descendants, but not barred: {names}. --descendants bars them too.")
    ancestors = steering.descendants(parents, retracted)
    if (frontier := current_frontier(research, variants.task)) and (best := frontier.best):
        flag = ", which descends from a retracted variant" * (best.variant in ancestors)
        say(f"The best is {'the baseline' if best == frontier.baseline else best.variant[:12]}{flag}.")


def register(app: typer.Typer) -> None:
    for command in (note, submit, retract):
        app.command()(command)
