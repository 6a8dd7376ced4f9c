"""The command-line agent of `team_history`. It changes one line or, when asked to, times the MCP tools."""

import json
import random
import statistics
import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

ASKED = Path(sys.argv[2], "tools.json")
SERVER = json.loads(Path(sys.argv[1]).read_text())["mcpServers"]["praxist"]
HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream", **SERVER["headers"]}
connection = HTTPConnection(urlsplit(SERVER["url"]).netloc)
seconds: dict[str, list[float]] = {}


def call(label: str, name: str, **arguments: object) -> str:
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    started = time.perf_counter()
    connection.request("POST", "/mcp", json.dumps(body), HEADERS)
    answer = json.loads(connection.getresponse().read().decode().partition("data: ")[2])["result"]
    seconds.setdefault(label, []).append(time.perf_counter() - started)
    assert not answer["isError"], answer
    return str(answer["content"][0]["text"])


def use_every_tool(mark: str) -> None:
    call("`approach`, a claim", "approach", action="claim", title=f"Unroll loop {mark}", text="Unroll it by hand.")
    call("`approach`, the list", "approach", action="list")
    call("`read`, a folder", "read", path="")
    call("`read`, a file", "read", path="model/part0.py")
    call("`search`, in all files", "search", words="nowhere to be found")
    call("`search`, in findings", "search", words="nowhere", source="findings")
    call("`search`, in lessons", "search", words="Prune the tokenizer", source="lessons")
    edits = [{"path": "model/new.py", "old": "", "new": f"MARK = {mark}\n"}]
    result = call("`experiment`", "experiment", hypothesis="A new module helps.", edits=edits).split()[1][:-1]
    call("`inspect`", "inspect", id=result)
    call("`publish`", "publish", mechanism=f"It holds at {mark}.", valence="positive", result=result)
    call("`remember`", "remember", text=f"Not below {mark}.", lesson="negative")
    call("`run`", "run", command="true")


if ASKED.exists():
    for _ in range(5):
        use_every_tool(str(random.random()))
    ASKED.write_text(json.dumps({label: statistics.median(each) for label, each in seconds.items()}))
else:
    Path("model/new.py").write_text(f"MARK = {random.random()}\n")
