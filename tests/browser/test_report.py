import pytest
from playwright.sync_api import expect

from praxist_pipeline.errors import PraxError
from praxist_pipeline.reports.page.rendering import write_page
from praxist_pipeline.reports.status import research_status
from tests.reports.pages import MARKUP, coded, searched
from tests.workbench import PARABOLA

QUESTIONS = [
    "What did the task authorize?",
    "What did each peer change?",
    "What did the evaluator measure?",
    "What did the boundary make inheritable?",
]


def page_file(bench, research):
    write_page(research, path := bench.folder / f"{research.name}.html")
    return path.as_uri()


def select_a_mark(page, canvas):
    """Sweeps the pointer over the chart, as a reader would, until it finds something to select."""
    chart = page.locator(canvas)
    chart.scroll_into_view_if_needed()
    box = chart.bounding_box()
    for x, y in ((x, y) for x in range(int(box["width"]) - 30, 40, -90) for y in range(15, int(box["height"]), 25)):
        page.mouse.move(box["x"] + x, box["y"] + y)
        if page.locator("#tooltip").is_visible():
            page.mouse.click(box["x"] + x, box["y"] + y)
            return
    raise AssertionError(f"{canvas} has nothing to point at")


def test_a_reviewer_clicks_from_the_verdict_to_any_result_and_generation(bench, browser):
    research = searched(bench)
    rows, best = bench.results(), research_status(research).best
    page = browser(page_file(bench, research))
    detail = page.locator("#detail")

    expect(page.locator("h1")).to_have_text("Improved")
    expect(page.locator("#winning-diff")).to_contain_text(f"{best.parameters['x']:.6g}")
    expect(page.locator("#result-table tbody tr").first).to_contain_text("confirmed")
    page.locator(".steps a").last.click()
    expect(detail.locator("h3")).to_contain_text(["Hypothesis", "Change", "Summary", "Finding", "Lane decision"])
    expect(detail).to_contain_text(best.hypothesis)
    expect(detail).to_contain_text("Now held in: confirmed")
    for canvas in ("#by-evaluations", "#by-cost", "#pareto", "#finding-graph"):
        page.keyboard.press("Escape")
        expect(detail).to_be_hidden()
        select_a_mark(page, canvas)
        expect(detail).to_contain_text("Lane decision")
    detail.get_by_role("button", name="Close").click()

    page.locator("#previous-generation").click()
    expect(page.locator("#chosen-generation")).to_have_value("1")
    expect(page.locator("#answers h3")).to_have_text(QUESTIONS)
    expect(page.locator("#answers")).to_contain_text(bench.marker(1)["best"][:12])
    page.get_by_text("List its results").click()
    expect(page.locator("#result-count")).to_contain_text(f"of {sum(row['generation'] == 1 for row in rows)}")

    page.locator("#only-generation").select_option("")
    for maturity in ("mature", "immature", "unknown"):
        page.locator("#only-kind").select_option(label=f"Maturity: {maturity}")
        expect(page.locator("#result-count")).to_contain_text(f"of {sum(row['maturity'] == maturity for row in rows)}")
    page.locator("#only-kind").select_option(index=0)
    page.get_by_role("button", name="size").click()
    smallest = min(
        (r for r in rows if r["metrics"] and r["kind"] != "confirmation"), key=lambda r: r["metrics"]["size"]
    )
    expect(page.locator("#result-table tbody tr").first).to_contain_text(f"{smallest['metrics']['size']:.6g}")
    page.get_by_role("searchbox").fill("too large")
    page.locator("#result-table tbody tr").first.click()
    expect(detail).to_contain_text("ValueError: y is too large")


def test_a_change_of_several_files_reads_as_a_diff_and_markup_stays_text(bench, browser):
    page = browser(page_file(bench, coded(bench)))

    expect(page.locator("#winning-diff summary")).to_have_text(["parts/new part.py", "solution.py"])
    expect(page.locator("#winning-diff .bad")).to_have_text("-VALUE = 1")
    expect(page.locator("#cost-unit")).to_have_value("usd")
    expect(page.locator("#lineage")).to_contain_text("no trade-off")
    select_a_mark(page, "#by-cost")
    page.keyboard.press("Escape")
    for row in (0, 2):
        page.locator("#result-table tbody tr").nth(row).locator("a").click()
        expect(page.locator("#detail .diff").last).to_contain_text("window.ran = 1")
        expect(page.locator("#detail")).to_contain_text(MARKUP)
    assert page.evaluate("window.ran") is None
    assert page.locator("img").count() == 0


def test_a_research_with_little_or_nothing_to_show_still_has_a_page(bench, browser):
    only_baseline = PARABOLA.replace("    return", '    assert p["x"] == p["y"] == 0, "it broke"\n    return')
    new = page_file(bench, bench.advance(bench.task(name="new"), 0))
    failures = page_file(bench, bench.advance(bench.task(only_baseline, name="failures"), 1))
    with pytest.raises(PraxError):
        bench.advance(bench.task("raise ImportError('no such library')", name="broken"), 1)
    broken = page_file(bench, bench.research("broken"))
    page = browser(new)

    for url, said in {
        new: ["No verdict yet", "before the first boundary", "None has started yet"],
        failures: ["Not improved", "it broke"],
        broken: ["No verdict yet", "no such library", "Not committed yet"],
    }.items():
        page.goto(url)
        expect(page.locator("body")).to_have_attribute("data-ready", "")
        for words in said:
            expect(page.locator("main")).to_contain_text(words)
