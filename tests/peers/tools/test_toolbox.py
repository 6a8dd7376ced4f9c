import asyncio
import io
import json
import random
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from praxist_pipeline.missions import steering
from praxist_pipeline.peers.tools.toolbox import MAX_REPLY_CHARACTERS
from praxist_pipeline.store.evidence import FINDING, read_edges, read_findings
from tests.peers.tools.peer_scripts import agent_task, named, play


def pdf(text):
    from pypdf import PdfWriter
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def entries(**values):
        return DictionaryObject(
            {NameObject(f"/{k}"): NameObject(v) if isinstance(v, str) else v for k, v in values.items()}
        )

    writer, content, written = PdfWriter(), DecodedStreamObject(), io.BytesIO()
    content.set_data(f"BT /F 12 Tf 20 100 Td ({text}) Tj ET".encode())
    page = writer.add_blank_page(300, 200)
    page.replace_contents(content)
    page[NameObject("/Resources")] = entries(
        Font=entries(F=entries(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica"))
    )
    writer.write(written)
    return written.getvalue()


def test_files_and_documents_are_listed_read_in_pages_and_searched(bench, monkeypatch):
    long = "".join(f"line {number} of many\n" for number in range(1, 3001))
    files = {
        "baseline/lib/long.py": long,
        "baseline/lib/weights.bin": b"\0\1",
        "baseline/lib/flat.txt": "a" * 200_000,
        "papers/notes.md": "\ufeff# Müller\r\nMomentum helps.\r\n",
        "papers/paper.pdf": pdf("Annealing needs momentum"),
        "papers/torn.pdf": b"%PDF-1.4 torn",
    }

    async def script(peer):
        assert await peer("read") == await peer("read", path=".") == "lib/ (3 files)\nmain.py\nNOTES.txt"
        assert await peer("read", path="lib/") == "flat.txt\nlong.py\nweights.bin"
        assert "binary" in await peer("read", path="lib/weights.bin")
        text, line = "", 1
        while "line=" in (page := await peer("read", path="./lib/long.py", line=line)):
            text, line = text + page.rpartition("[")[0], int(page.rpartition("=")[2][:-1])
        assert line > 1 and text + page + "\n" == long
        assert await peer("search", words="MANY 2999") == "lib/long.py:2999: line 2999 of many"
        assert "has more, from line 11" in await peer("search", words="many")
        assert "No line" in await peer("search", words="(a+)+$b")
        assert await peer("read", path="papers/notes.md", source="documents") == "# Müller\nMomentum helps."
        assert "Annealing" in await peer("read", path="papers/paper.pdf", source="documents")
        found = await peer("search", words="momentum", source="documents")
        assert "notes.md:2" in found and "paper.pdf:2" in found and "torn.pdf cannot be read" in found

    play(bench, monkeypatch, script, agent_task(bench, files, documents=["papers"]))


def test_a_scratch_command_is_bounded_and_leaves_the_variant_as_it_was(bench, monkeypatch):
    async def script(peer):
        assert await peer("run", command="echo X = 9 > main.py; cat main.py") == "Exit 0.\nX = 9"
        assert await peer("read", path="main.py") == "X = 1\nY = 2"
        flood = await peer("run", command="seq 100000; exit 3")
        assert "status 3" in flood and flood.endswith("100000") and len(flood) < 4200
        assert "Exit 0" not in await peer("run", command="sleep 600", seconds=0.1)

    play(bench, monkeypatch, script)


@pytest.fixture
def search_server():
    asked = []
    answers = {
        "/works": [{"title": "On X", "publication_year": 2020, "abstract_inverted_index": {"X": [1], "Raise": [0]}}],
        "/search": [{"title": "X tips", "url": "page-1", "content": "Go\nup."}],
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            address = urlsplit(self.path)
            asked.append(parse_qs(address.query))
            self.send_response(503 if "down" in address.query else 200)
            self.end_headers()
            self.wfile.write(json.dumps({"results": 7 if "odd" in address.query else answers[address.path]}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_outside_search_happens_only_where_the_task_opts_in(bench, monkeypatch, search_server):
    address, asked = search_server

    async def without(peer):
        for source in ("literature", "web"):
            assert "has not turned on" in await peer("search", words="x", source=source)
        assert asked == [] and "literature" not in str(peer.toolbox.tools)

    async def with_it(peer):
        for _ in range(2):
            assert "On X (2020) : Raise X" in await peer("search", key="k", words="x & y=1", source="literature")
        assert [query["search"] for query in asked] == [["x & y=1"]]
        assert "X tips page-1: Go up." in await peer("search", words="x", source="web")
        assert "(503)" in await peer("search", words="down", source="web")
        assert "no usable answer" in await peer("search", words="odd", source="web")

    play(bench, monkeypatch, without, agent_task(bench, search={"literature_url": address}))
    opted_in = {"literature": True, "literature_url": address, "web_url": address}
    play(bench, monkeypatch, with_it, agent_task(bench, search=opted_in), generations=2)


def test_a_finding_needs_a_source_and_real_targets_and_never_makes_a_parent(bench, monkeypatch):
    ids = {}

    async def script(peer):
        scout = await peer.change("X = 1", "X = 9", stage="scout")
        claim = {"mechanism": "Nine is best.", "valence": "positive"}
        ratios = {"effort_ratio": 1, "coverage_ratio": 1}
        for bad in ({}, {"effort_ratio": 1}, {**ratios, "coverage_ratio": 2}, {"result": "abcd"}):
            assert "Refused" in await peer("publish", **claim, **bad)
        assert "no finding or result" in await peer("publish", **claim, **ratios, supports="f-abcd")
        ids["result"] = named(scout, "result")
        ids["cited"] = named(await peer("publish", **claim, **ratios, result=ids["result"]), "as")
        own = await peer("publish", **claim, **ratios, supports=ids["cited"], challenges=ids["result"])
        ids["own"] = named(own, "as")
        assert ids["own"] in await peer("inspect", id=ids["result"])
        assert "own ratios" in await peer("inspect", id=ids["own"])

    research = play(bench, monkeypatch, script)

    assert read_findings(research, FINDING.id == ids["cited"])[0].effort_ratio is None
    edges = {(edge.relation, edge.target) for edge in read_edges(research) if edge.source == ids["own"]}
    assert edges == {("supports", ids["cited"]), ("challenges", f"f-{ids['result']}")}
    assert [row["lanes"] for row in bench.results() if row["kind"] == "experiment"] == [["candidate"]]


def test_waiting_ends_with_a_note_or_a_relevant_finding(bench, monkeypatch):
    async def script(peer):
        lab = peer.lab
        if lab.peer == 0:
            assert await peer("wait", seconds=0.01) == "Nothing happened."
            waiting.append(lab)
            assert await peer("wait", seconds=600) == "Note from the owner: Leave Y alone."
            waiting.append(lab)
            assert "One is too low." in await peer("wait", seconds=600)
            return
        while not (waiting and waiting[0].waiting):
            await asyncio.sleep(0.01)
        steering.note(lab.research, "Leave Y\nalone.")
        while len(waiting) < 2:
            await asyncio.sleep(0.01)
        baseline = named(await peer("inspect", id="baseline"), "result")
        await peer("publish", mechanism="One is too low.", valence="diagnostic", result=baseline)

    waiting = []
    play(bench, monkeypatch, script, agent_task(bench, cohort={"peers": 2}))


def test_waiting_ends_with_ones_own_result_or_a_freed_slot(bench, monkeypatch):
    async def script(peer):
        if peer.lab.peer == 1:
            assert await peer("wait", seconds=600) == "An evaluation slot is free."
            return
        _, news = await asyncio.gather(peer.change("X = 1", "X = 0"), peer("wait", seconds=600))
        assert news.endswith("is in: ok.")

    play(bench, monkeypatch, script, agent_task(bench, cohort={"peers": 2, "parallel_evaluations": 1}))


def test_nothing_that_a_model_sends_breaks_a_peer_or_the_boundary(bench_on_each_database, monkeypatch):
    odd = ["", " ", "\0", "\ud800", "%_\\", "é" * 300, "x" * 30_000, "../..", "nan", "baseline", "findings", "lessons"]
    odd += ["documents", 0, -1, 1, 0.5, 1e308, 10**30, float("nan"), None, True, [], {}, [{}], [[]], ["a"]]
    valid = {
        "experiment": {"hypothesis": "h", "edits": [{"path": "main.py", "old": "1", "new": "2"}]},
        "publish": {"mechanism": "m", "valence": "negative", "effort_ratio": 1, "coverage_ratio": 1},
        "remember": {"text": "t", "lesson": "error"},
        "search": {"words": "x", "source": "findings"},
        "run": {"command": ":", "variant": "none"},
        "inspect": {},
        "read": {},
    }

    async def script(peer):
        chance = random.Random(peer.lab.generation)
        calls = [(tool.name, text) for tool in peer.toolbox.tools for text in ("{", "[]", "7", "[" * 10**5)]
        calls += [("\ud800\0", "{}")]
        calls += [
            (tool.name, valid[tool.name] | {field: value})
            for tool in peer.toolbox.tools
            if tool.name in valid
            for field in tool.schema["properties"]
            for value in odd
            if (tool.name, field) != ("run", "variant")
        ]
        edit = valid["experiment"]["edits"][0]
        calls += [("experiment", {"hypothesis": "h", "edits": [edit | {f: v}]}) for f in (*edit, "delete") for v in odd]
        chance.shuffle(calls)
        for number, (name, arguments) in enumerate(calls):
            reply = await peer.toolbox.call(name, arguments, str(number))
            assert len(reply.encode()) > 0 and len(reply) <= MAX_REPLY_CHARACTERS

    bench = bench_on_each_database
    research = play(bench, monkeypatch, script, agent_task(bench, cohort={"peers": 1, "experiments_per_peer": 200}))

    assert len(read_findings(research, FINDING.automatic.is_(False))) == 20
