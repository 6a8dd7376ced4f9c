"""Arguments that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from praxist_pipeline.store.research import Research
    from praxist_pipeline.store.variants import Variants

VARIANT_HELP = "The start of a variant's digest, `best` or `baseline`."


def complete_name(incomplete: str) -> list[str]:
    """From the folders, because opening the database would make the Tab key slow."""
    from praxist_pipeline.home import default_home

    return sorted(path.name for path in (default_home() / "researches").glob("*") if path.name.startswith(incomplete))


def complete_variant(incomplete: str) -> list[str]:
    return [name for name in ("best", "baseline") if name.startswith(incomplete)]


TaskArgument = Annotated[Path, typer.Argument(metavar="TASK", help="A task's folder, or its task.yaml.")]
NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="A research.", autocompletion=complete_name)]
JsonOption = Annotated[bool, typer.Option("--json", help="For programs.")]


def named_research(name: str) -> "Research":
    from praxist_pipeline.store.database import Store
    from praxist_pipeline.store.research import open_research

    # A research is usually named after its task's folder, which the shell completes with a slash.
    return open_research(Store.existing(), name.rstrip("/"))


def variants_of(name: str) -> "Variants":
    from praxist_pipeline.store.variants import Variants

    research = named_research(name)
    return Variants(research, research.task())
