import asyncio
import json
import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import text

from praxist_pipeline.files import digest_file
from praxist_pipeline.missions.researches import establish
from praxist_pipeline.reports.verification import verify
from praxist_pipeline.store.markers import key_columns, sealed_tables
from praxist_pipeline.task.source import load_source
from tests.cohort.staging import Staging, attempt, eventually
from tests.missions.team import Team
from tests.terminal import TRAINER, by_knob, prax, propose, script_peers, trainer_task


def problems(bench):
    return "\n".join(verify(bench.research()).problems)


@contextmanager
def altered(bench, *statements):
    """As someone with the sqlite3 shell would. It is undone afterwards."""
    with closing(sqlite3.connect(bench.home / "prax.db")) as database, closing(sqlite3.connect(":memory:")) as kept:
        database.backup(kept)
        database.executescript("; ".join(["pragma synchronous = off", *statements]))
        yield
        kept.backup(database)


def first(bench, query):
    with bench.store.read() as session:
        return session.connection().execute(text(query)).mappings().first()


def test_a_copied_home_is_whole_and_its_uncovered_rows_are_listed(trained):
    shutil.rmtree(trained.folder / "t")
    said = prax(trained, "verify", "t").out
    assert "t is whole: 2 markers" in said and digest_file(trained.research().folder.marker(1)) in said
    assert "No marker covers these rows yet" in said and "confirmation: 1" in said
    found = json.loads(prax(trained, "verify", "t", "--json").out)
    assert found["ok"] and len(found["uncovered"]["result"]) == 4


def test_changing_or_deleting_any_file_of_the_record_is_named(trained):
    root = trained.research().folder.root
    patterns = ("gen_*/generation_boundary.json", "task/**/*", "baseline/**/*", "blobs/*/*", "results/*/output/w*")
    paths = [path for pattern in patterns for path in root.glob(pattern) if path.is_file()]
    assert len(paths) > 25
    for path in paths:
        content, named = path.read_bytes(), str(path.parent if "output" in path.parts else path)
        path.write_bytes(content + b" ")
        assert named in problems(trained)
        path.unlink()
        assert named in problems(trained)
        path.write_bytes(content)
    assert problems(trained) == ""


def test_an_added_file_and_a_missing_newest_marker_fail_the_command(trained):
    folder = trained.research().folder
    (folder.task / "sitecustomize.py").touch()
    (folder.result(by_knob(trained)[7]["id"]) / "output" / "extra").touch()
    folder.marker(1).unlink()
    said = prax(trained, "verify", "t", "--rerun", exits=1).out
    assert "sitecustomize.py was added" in said and f"output of result {by_knob(trained)[7]['id']}" in said
    assert "is missing, so generation 1 is pending" in said and "rerun" not in said


def test_changing_deleting_or_adding_a_row_of_any_sealed_table_is_named(trained):
    tried = set()
    for table in sealed_tables():
        if (row := first(trained, f"select rowid as position, * from {table.name} where sealed_in = 0")) is None:
            continue
        tried.add(table.name)
        key, where = key_columns(table), f"where rowid = {row['position']}"
        named = f"The {table.name} row {'/'.join(str(row[name]) for name in key)}"
        plain = [column.name for column in table.c if not column.primary_key]
        for column in plain if table.name in ("result", "ledger") else plain[-2:]:
            value = 0 if column == "cost_known" else 77
            with altered(trained, f'update {table.name} set "{column}" = {value} {where}'):
                assert named in problems(trained), column
        with altered(trained, f"delete from {table.name} {where}"):
            assert f"{named} of committed generation 0 is missing" in problems(trained)
        renamed = {name: 77 for name in (key[-1], "key") if name in table.c} | (
            {"arrival": 77} if "arrival" in row else {}
        )
        for sealed_in in (0, 1, "null") if "generation" in row else (0,):
            changes = ", ".join(f'"{name}" = {value}' for name, value in (renamed | {"sealed_in": sealed_in}).items())
            copy = f"create temp table forged as select * from {table.name} {where}"
            with altered(
                trained, copy, f"update forged set {changes}", f"insert into {table.name} select * from forged"
            ):
                assert "77 was added to committed generation" in problems(trained), (table.name, sealed_in)
    assert tried >= {"result", "variant", "assessment", "finding", "edge", "decision", "ledger", "attempt", "track"}
    assert problems(trained) == ""


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("update generation set cutoff = 1 where number = 0", "generation 0 differs from its marker in: cutoff"),
        ("update generation set active_seconds = 9 where number = 1", "in: active_seconds"),
        ("update generation set state = 'open' where number = 1", "in: state"),
        ("update generation set context = json_set(context, '$.seed', 5) where number = 0", "in: context"),
        ("update generation set committed_at = 'never' where number = 0", "generation row 0 cannot be read"),
        ("update generation set marker = null, state = 'closed' where number = 1", "generation 1 has lost its marker"),
        ("update generation set marker = x'ff' where number = 0", "copy of marker 0 could not be checked"),
        ("delete from generation where number = 0", "row of generation 0 is missing"),
        ("delete from generation where number = 2", "row of generation 2 is missing"),
        ("update research set seed = 4", "another seed"),
        ("update research set task = replace(task, 'maximize', 'minimize')", "another setting for metrics"),
        ("update research set task = '{'", "research row t cannot be read"),
        ("update spend set evaluator_ms = 0", "spend row has evaluator_ms 0"),
        ("update spend set reserved_tokens = 3", "spend row has reserved_tokens 3"),
        ("delete from spend", "spend row is missing"),
        ("update result set summary = '{broken' where kind = 'baseline'", "cannot be read"),
        ("drop table edge", "The table edge could not be checked"),
        # No marker covers the last look.
        ("update confirmation set outcome = json_set(outcome, '$.best.mean', 99.0)", "not follow from its repeats"),
        ("update confirmation set look = 2", "does not follow the looks before it"),
        ("delete from confirmation", "was added to committed generation 1"),
        ("delete from result where kind = 'confirmation' and ordinal = 1", "does not have the repeats"),
        ("update result set seed = 1 where kind = 'confirmation'", "than its id stands for"),
        (
            "update result set summary = json_set(summary, '$.metrics.score', 50) where kind = 'confirmation'",
            "differs from the summary that its evaluator wrote",
        ),
        ("update attempt set seconds = 9 where sealed_in is null", "another time than the ledger"),
    ],
)
def test_damage_outside_the_seals_is_named_without_a_traceback(trained, statement, named):
    with altered(trained, statement):
        assert named in prax(trained, "verify", "t", exits=1).out


def test_rewriting_an_old_marker_in_both_places_breaks_the_chain(trained):
    path = trained.research().folder.marker(0)
    path.write_bytes(forged := path.read_bytes().replace(b'"sufficient"', b'"insufficient"'))
    with altered(trained, f"update generation set marker = x'{forged.hex()}' where number = 0", "delete from receipt"):
        assert problems(trained) == "The chain is broken: marker 1 does not follow the store's marker 0."


def test_decisions_that_were_sealed_but_never_followed_from_the_summaries_are_found(bench, monkeypatch):
    from praxist_pipeline.evidence.maturity import Assessment, Maturity
    from praxist_pipeline.retention import frontier, standings

    async def play(lab):
        await propose(lab, 5)

    script_peers(monkeypatch, play)
    task = trainer_task(bench, TRAINER.replace('return {"m', 'return {"suspect": knob == 5, "m'))
    with monkeypatch.context() as faulty:
        faulty.setattr(
            "praxist_pipeline.assets.validated_summaries.assess", lambda *_: Assessment(Maturity.MATURE, None)
        )
        faulty.setattr("praxist_pipeline.assets.stage.violations", lambda *_: [])
        faulty.setattr(frontier, "ranked", lambda *arguments: standings.ranked(*arguments)[::-1])
        bench.advance(task, 1)
    found = problems(bench)
    assert f"The maturity of result {by_knob(bench)[5]['id']} does not follow" in found
    assert "The Frontier of generation 0 does not follow from the summaries in: best" in found
    assert "The best in marker 0" in found


def test_it_passes_during_a_run_and_after_late_results(bench_on_each_database, monkeypatch):
    bench, live = bench_on_each_database, []
    staging = Staging(bench, monkeypatch)

    async def play(lab):
        if lab.generation == 0:
            await attempt(lab, 5)
            slow = asyncio.ensure_future(attempt(lab, 99))
            await eventually(lambda: 99 in staging.started())
            live.append(verify(lab.research))
            capped.setattr("praxist_pipeline.cohort.cohort.Cohort.past_the_cap", True)
            await slow
        staging.release(99)
        await eventually(lambda: not lab.admission.running)
        live.append(verify(lab.research))

    staging.peers(play)
    task = staging.task(held=[99], cohort={"peers": 1}, synthesis_trigger={"drain_seconds": 0}, gems={"every": 1})
    try:
        with monkeypatch.context() as capped:
            live.append(verify(bench.advance(task, 1, wind_up=False)))
        live.append(verify(bench.advance(task, 2)))
    finally:
        staging.release(99)
    assert staging.by_x()[99]["late"] and [found.problems for found in live] == [()] * 4
    assert [len(found.uncovered.get("result", ())) for found in live] == [3, 1, 1, 0]
    with bench.store.write() as session:
        session.connection().execute(text("update result set hypothesis = 'Hindsight.' where sealed_in = 1"))
    assert f"The result row {staging.by_x()[99]['id']} was changed after generation 1" in problems(bench)


def test_a_track_answers_for_its_own_rows_and_credits_must_add_up(bench):
    team = Team(bench)
    team.add("ada"), team.add("ben"), team.next("ada")
    research = team.research
    team.run()
    assert verify(research).problems == ()
    with altered(bench, "update result set hypothesis = 'Hindsight.' where track = 2"):
        assert verify(research, generation=0, track=1).ok and verify(research, generation=1).ok
        assert len(verify(research, generation=0, track=2).problems) == 3
    with altered(bench, "update account set available = 500 where user = 'ben'", "update fund set credits = 1"):
        assert "The account row ben has available 500" in problems(bench) and "has credits 1" in problems(bench)


def test_a_rerun_repeats_the_best_and_adds_nothing_to_the_record(trained):
    before = trained.results()
    assert f"result {by_knob(trained)[7]['id']} gave the same metrics" in prax(trained, "verify", "t", "--rerun").out
    assert trained.results() == before and not list(trained.research().folder.root.glob("scratch/*"))


@pytest.mark.parametrize(("deterministic", "exits"), [(True, 1), (False, 0)])
def test_a_rerun_that_differs_fails_only_a_deterministic_task(bench, monkeypatch, deterministic, exits):
    script_peers(monkeypatch, lambda lab: propose(lab, 5))
    evaluator = {"function": "evaluate.py:evaluate", "deterministic": deterministic}
    bench.advance(trainer_task(bench, TRAINER.replace("Random(seed)", "SystemRandom()"), evaluator=evaluator), 1)
    assert "where the record has score 5.0" in prax(bench, "verify", "t", "--rerun", exits=exits).out


def test_a_private_file_that_listings_pass_over_is_checked_like_any_other(bench):
    evaluator = {"function": "evaluate.py:evaluate", "private": [".env"]}
    research = establish(bench.store, load_source(bench.task(files={".env": "A=1"}, evaluator=evaluator), bench.home))
    assert problems(bench) == ""

    (research.folder.task / ".env").write_text("A=2")
    assert ".env was changed" in problems(bench)


def test_a_link_added_to_an_output_is_named_and_not_checked_out(trained):
    (trained.research().folder.result(by_knob(trained)[7]["id"]) / "output" / "model.py").symlink_to(trained.folder)

    assert f"output of result {by_knob(trained)[7]['id']}" in prax(trained, "verify", "t", exits=1).out
    assert "were changed" in prax(trained, "checkout", "t", "out", "--outputs", exits=1).err


def test_a_record_with_accents_reads_the_same_in_a_locale_without_them(bench):
    bench.advance(bench.task(files={"baseline/données.txt": "1"}), 1)
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    assert "is whole" in bench.run("prax", "verify", "t", env=ascii_only).stdout
