from html.parser import HTMLParser

import pytest

from praxist_pipeline.files import digest_file
from praxist_pipeline.missions import steering
from praxist_pipeline.reports.page import changes, data
from praxist_pipeline.reports.page.rendering import render_page
from praxist_pipeline.reports.status import research_status
from praxist_pipeline.store.evidence import ASSESSMENT
from praxist_pipeline.store.tables.evidence import AssessmentRow
from praxist_pipeline.store.variants import Variants
from tests.reports.pages import MARKUP, coded, data_of, searched
from tests.terminal import propose, script_peers, trainer_task


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(page.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, text):
        self.text += text if self.lasttag not in ("script", "style") else ""


def test_the_page_agrees_with_the_record_and_names_its_boundary(bench_on_each_database):
    bench = bench_on_each_database
    research = searched(bench)
    page = render_page(research)
    shown, rows = data_of(page), bench.results()

    assert {row["maturity"] for row in rows} == {"mature", "immature", "unknown", None}
    assert {one["id"]: (one.get("maturity"), one.get("lanes", [])) for one in shown["results"]} == {
        row["id"]: (row["maturity"], row["lanes"]) for row in rows
    }
    for generation in shown["generations"]:
        own = [one for one in shown["results"] if one["generation"] == generation["number"] and "peer" in one]
        mature_peers = {one["peer"] for one in own if "barred" not in one}
        assert len(mature_peers) == bench.marker(generation["number"])["mature_peers"]
    assert f"generation 2 (marker {digest_file(research.folder.marker(2))[:12]})" in Parsed(page).text
    assert f"{research_status(research).best.gain.mean:+.4g}" in Parsed(page).text


def test_the_front_is_the_variants_that_nothing_beats_and_each_member_has_its_admission(bench):
    shown = data_of(render_page(searched(bench)))
    means = {digest: tuple(one["means"].values()) for digest, one in shown["variants"].items() if "means" in one}
    unbeaten = {
        digest
        for digest, (loss, size) in means.items()
        if not any(other != (loss, size) and other[0] <= loss and other[1] <= size for other in means.values())
    }

    assert 1 < len(unbeaten) < len(means)
    assert {digest for digest, one in shown["variants"].items() if one.get("front")} == unbeaten
    for result in shown["results"]:
        for lane in result.get("lanes", []):
            assert any(decision.endswith(f"admitted to {lane}.") for decision in result["decisions"])


def test_the_page_shows_the_stored_maturity_decision_and_makes_none_of_its_own(bench):
    research = bench.advance(bench.task(), 1)
    chosen = bench.results()[-1]["id"]
    with bench.store.write() as session:
        change = AssessmentRow.table().update().where(ASSESSMENT.result == chosen)
        session.connection().execute(change.values(maturity="immature", barred="as decided then"))

    (shown,) = (one for one in data_of(render_page(research))["results"] if one["id"] == chosen)
    assert (shown["maturity"], shown["barred"]) == ("immature", "as decided then")


def test_a_best_that_descends_from_a_retracted_variant_gets_a_notice_and_its_lineage_says_so(bench, monkeypatch):
    made = []

    async def play(lab):
        made.append(await propose(lab, 3))
        await propose(lab, 7, made[0])

    script_peers(monkeypatch, play)
    research = bench.advance(trainer_task(bench), 1)
    steering.retract(Variants(research, research.task()), made[0], "It read the labels.")
    page = render_page(research).decode()

    assert f'<p class="notice">The best descends from {made[0].digest[:12]}' in page
    assert '<span class="tag retracted">' in page and "no mature result" not in page


def test_a_retracted_best_is_flagged_and_leaves_the_verdict_the_lanes_and_the_front(bench):
    research = bench.advance(bench.task(), 2)
    variants, cheat = Variants(research, research.task()), research_status(research).best.variant
    steering.retract(variants, variants.get(cheat), "It read the labels.")
    page = render_page(research)
    shown = data_of(page)

    assert shown["best"] != cheat[:12]
    assert shown["variants"][cheat[:12]].keys() - {"parameters"} == {"retracted"}
    assert not any(one.get("lanes") for one in shown["results"] if one["variant"] == cheat[:12])
    assert "It read the labels." in Parsed(page).text


def test_markup_stays_text_nothing_is_loaded_and_no_secret_setting_is_shown(bench):
    page = render_page(coded(bench))
    parsed = Parsed(page)

    assert MARKUP in parsed.text
    assert parsed.tags.count("script") == 2 and "img" not in parsed.tags
    assert all(address.startswith(("#", "data:")) for address in parsed.addresses)
    assert b"kept-from-readers" not in page and b"127.0.0.1" not in page


def test_past_the_limits_the_winners_diff_and_both_ends_of_a_text_are_kept(bench, monkeypatch):
    research = coded(bench)
    monkeypatch.setattr(changes, "ALL_DIFFS_CHARACTERS", 1)
    monkeypatch.setattr(data, "TEXT_CHARACTERS", 1)
    monkeypatch.setattr(data, "SHORTEST_CUT", 40)
    shown = data_of(render_page(research))

    assert list(shown["diffs"]) == [f"{shown['baseline']}:{shown['best']}"]
    assert f"{MARKUP[:20]} [… cut …] {MARKUP[-20:]}" in {one["hypothesis"] for one in shown["results"]}


def test_a_binary_file_is_named_and_a_long_diff_is_cut(bench):
    research = bench.advance(bench.task(), 0)
    variants = Variants(research, research.task())
    variant = variants.derive(variants.baseline, {"a.bin": b"\0" * 2000, "b.txt": b"line\n" * 500})
    diff = changes.DiffReader(variants).diff(variants.baseline, variant, 600)

    assert "a.bin\nnew file mode 100644\n[Binary or large: 0 to 2,000 bytes.]" in diff
    assert diff.endswith(changes.CUT) and len(diff) < 700


@pytest.mark.parametrize(
    ("arguments", "exits", "said"),
    [
        (["t", "--out", "new folder/page.html"], 0, "Wrote new folder/page.html."),
        (["t", "--out", "."], 2, "is a folder"),
        (["tt"], 2, 'Did you mean "t"?'),
    ],
)
def test_the_command_writes_the_page_or_says_why_not(bench, arguments, exits, said):
    bench.advance(bench.task(), 0)

    assert said in bench.prax("report", *arguments, exits=exits).stderr
    assert [path.name for path in bench.folder.glob("*/*.html")] == ([] if exits else ["page.html"])
