import re
import shutil
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.dagster.front_end import (
    FINISHED,
    FrontEnd,
    eventually,
    held_task,
    materialize_command,
    recipe_environment,
    release,
    waiting_evaluators,
)
from tests.reports.pages import MARKUP, coded
from tests.workbench import Workbench


def backfill_what_is_missing(page, ui, count):
    """Returns its runs, in the order in which they started."""
    page.goto(f"{ui.url}/asset-groups")
    page.get_by_role("button", name="Materialize all").click()
    page.get_by_role("button", name="Missing", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text(f"{count} partitions")
    page.get_by_role("button", name="Launch backfill").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.goto("about:blank")  # an open page keeps the server busy

    def finished():
        return [run for run in ui.runs() if "dagster/backfill" in run["tags"] and run["status"] in FINISHED]

    for done in range(1, count + 1):
        eventually(lambda done=done: len(finished()) >= done)
    return sorted(finished(), key=lambda run: run["startTime"])


def assert_in_order(runs, generations):
    assert [(run["tags"]["dagster/partition"], run["status"]) for run in runs] == [
        (f"gen_{number:04d}", "SUCCESS") for number in generations
    ]
    assert all(one["endTime"] <= next_one["startTime"] for one, next_one in pairwise(runs))


def follow(page, address):
    with page.expect_popup() as opened:
        page.get_by_role("link", name=address).click()
    return opened.value


def test_a_home_from_ci_is_copied_extended_backfilled_and_audited_in_the_ui(bench, browser, tmp_path_factory):
    ci = Workbench(tmp_path_factory.mktemp("ci"))
    ci.run(*materialize_command("t", 0), env=recipe_environment(ci, ci.task(generations=1)))
    shutil.move(ci.home, bench.home)
    ui = FrontEnd.start(bench)
    assert ui.partitions("t") == 1
    bench.prax("run", bench.task(generations=4), "--generations", 2)
    eventually(lambda: ui.partitions("t") == 4)
    page = browser("about:blank")

    assert_in_order(backfill_what_is_missing(page, ui, 2), [2, 3])
    assert bench.research().committed() == 4

    page.goto(f"{ui.url}/assets/t/inherited_state?view=partitions&partition=gen_0001")
    from_ci = follow(page, re.compile("boundary.*gen_0000"))
    page.close()
    expect(from_ci.locator("body")).to_contain_text(re.compile("close_reason.*peers_finished"))
    report = follow(from_ci, "/reports/t")
    expect(report.locator("#chosen-generation")).to_have_value("0")
    expect(report.locator("#verdict")).to_contain_text("boundary of generation 3")
    from_ci.get_by_role("tab", name="Overview").click()
    expect(from_ci.get_by_role("link", name="t / agenda")).to_be_visible()
    from_ci.get_by_role("button", name="Plots").click()
    for plotted in ("best score", "spent evaluator seconds"):
        expect(from_ci.get_by_text(plotted, exact=True)).to_be_visible()
    from_ci.get_by_role("link", name="The report on t").click()
    expect(from_ci.locator("#verdict")).to_be_visible()


@pytest.mark.soak
def test_a_backfill_of_12_generations_runs_in_order(bench, browser):
    ui = FrontEnd.start(bench, env={"PRAX_TASKS": str(bench.task(generations=12))})

    assert_in_order(backfill_what_is_missing(browser("about:blank"), ui, 12), range(12))
    bench.prax("verify", "t")


@pytest.mark.soak
def test_terminate_cancels_the_running_attempts_and_leaves_the_generation_resumable(bench, browser):
    ui = FrontEnd.start(bench)
    bench.advance(held_task(bench), 0)
    eventually(lambda: ui.partitions("held"))
    run = ui.launch("held", 0)
    eventually(lambda: waiting_evaluators(bench))
    page = browser(f"{ui.url}/runs/{run}")
    expect(page.get_by_text("Baseline: score").first).to_be_visible()
    page.get_by_role("button", name="Terminate").click()
    page.get_by_role("dialog").get_by_role("button", name="Terminate").click()

    assert ui.outcome(run) == "CANCELED"
    assert waiting_evaluators(bench) == [] and bench.research("held").committed() == 0
    release(bench)
    assert ui.outcome(ui.launch("held", 0)) == "SUCCESS"
    assert {(row["status"], row["attempts"]) for row in bench.results("held")} == {("ok", 1)}


@pytest.mark.soak
def test_markup_stays_text_in_dagsters_markdown(bench, browser):
    coded(bench)
    bench.run(*materialize_command("t", 0), env=recipe_environment(bench))
    page = browser("about:blank")
    ui = FrontEnd.start(bench, "--read-only")

    for asset in ("peer_results", "frontier"):
        page.goto(f"{ui.url}/assets/t/{asset}?view=partitions&partition=gen_0000")
        row = page.get_by_role("row", name=re.compile("^(each peer's top change|confirmed lane)"))
        expect(row).to_be_visible()
        if (folded := row.get_by_text("[Show Markdown]")).count():
            folded.click()
        expect(page.get_by_role("dialog") if folded.count() else row).to_contain_text(MARKUP)
        assert page.locator("img[src=x], a[href='/b']").count() == 0
        assert page.evaluate("window.ran") is None
