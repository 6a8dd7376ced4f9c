"""Putting the page together."""

import base64
import hashlib
from datetime import timedelta
from functools import cache
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from praxist_pipeline.files import digest_bytes, write_atomically
from praxist_pipeline.garbage import without_collecting
from praxist_pipeline.missions.lessons import lesson_rows
from praxist_pipeline.reports.page import sections
from praxist_pipeline.reports.page.changes import DiffReader, only_parameters_differ
from praxist_pipeline.reports.page.data import page_data
from praxist_pipeline.reports.page.record import Record
from praxist_pipeline.reports.status import headline
from praxist_pipeline.store.confirmations import looks
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.base import now

PACKAGE = "praxist_pipeline.reports"
SCRIPTS = ("elements.js", "plot.js", "charts.js", "graph.js", "detail.js", "results.js", "generations.js", "start.js")
WINNING_DIFF_CHARACTERS = 300_000


def write_page(research: Research, path: Path) -> None:
    write_atomically(path, render_page(research), durable=False)


@without_collecting()
def render_page(research: Research) -> bytes:
    record = Record.read(research)
    style, script = _source("report.css"), "\n".join(map(_source, SCRIPTS))
    boundary = record.generations[len(record.commits) - 1] if record.commits else None
    page = _template().render(
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'",
        record=record,
        status=record.status,
        task=record.task,
        headline=headline(record.status),
        boundary=boundary,
        marker_digest=boundary and digest_bytes(boundary.marker or b""),
        built=now(),
        winning_diff=_winning_diff(record),
        lineage=record.winners_lineage(),
        failures=sections.failures(record),
        setbacks=sections.setbacks(record),
        signals=sections.signals(record),
        tracks=list(sections.tracks(record)),
        health=sections.health(record),
        lessons=lesson_rows(research),
        steering=research.steering(),
        looks=[look for look in looks(research) if look.outcome],
        data=page_data(record),
    )
    return page.encode(errors="replace")


def _winning_diff(record: Record) -> str:
    variants, best = record.variants, record.status.best
    pair = variants.baseline, variants.get(best.variant) if best else variants.baseline
    return "" if only_parameters_differ(variants, *pair) else DiffReader(variants).diff(*pair, WINNING_DIFF_CHARACTERS)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(PACKAGE), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "check_circular": False}
    environment.filters |= {"figure": _figure, "duration": _duration, "count": "{:,}".format}
    return environment.get_template("report.html")


def _source(name: str) -> str:
    return (files(PACKAGE) / "templates" / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _figure(value: object, digits: int = 6) -> str:
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds < 100 else str(timedelta(seconds=round(seconds)))
