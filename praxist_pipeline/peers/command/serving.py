"""The peer's tools over MCP: on loopback, behind a secret, for as long as one agent runs."""

import asyncio
import json
import logging
import secrets
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from praxist_pipeline.peers.tools.tool import Tool
from praxist_pipeline.peers.tools.toolbox import REFUSED

SERVER_NAME = "praxist"

Call = Callable[[str, dict[str, Any]], Awaitable[str]]


class _Listener(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Ctrl-C belongs to the run."""
        yield


@asynccontextmanager
async def serving(tools: Sequence[Tool], call: Call) -> AsyncIterator[str]:
    """Yields the text of {mcp_config}. No call outlives it."""
    logging.getLogger("mcp").setLevel(logging.WARNING)
    secret, ended = f"Bearer {secrets.token_urlsafe(32)}", asyncio.Event()
    with socket.create_server(("127.0.0.1", 0)) as port:
        port.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each call waits 40 ms for an acknowledgement
        entry = {"type": "http", "url": f"http://127.0.0.1:{port.getsockname()[1]}/mcp"}
        # In a task of its own, or the SDK's task group would wrap the peer's errors.
        listening = asyncio.create_task(_listen(_server(tools, call), port, secret, ended))
        try:
            yield json.dumps({"mcpServers": {SERVER_NAME: {**entry, "headers": {"Authorization": secret}}}})
        finally:
            ended.set()
            await listening


async def _listen(server: Server[Any], port: socket.socket, secret: str, ended: asyncio.Event) -> None:
    sessions = StreamableHTTPSessionManager(server, stateless=True)
    requests: set[asyncio.Task[Any] | None] = set()
    app = _guarded(sessions.handle_request, secret, requests)
    listener = _Listener(uvicorn.Config(app, lifespan="off", ws="none", log_config=None, log_level="critical"))
    async with sessions.run():
        serve = asyncio.create_task(listener.serve([port]))
        try:
            await ended.wait()
        finally:
            listener.should_exit = True
            for request in filter(None, requests):
                request.cancel()
    await serve


def _guarded(app: ASGIApp, secret: str, requests: set[asyncio.Task[Any] | None]) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        if not secrets.compare_digest(dict(scope["headers"]).get(b"authorization", b""), secret.encode()):
            return await PlainTextResponse("Send the Authorization header of {mcp_config}.", 401)(scope, receive, send)
        requests.add(asyncio.current_task())
        try:
            await app(scope, receive, send)
        finally:
            requests.discard(asyncio.current_task())

    return guard


def _server(tools: Sequence[Tool], call: Call) -> Server[Any]:
    async def list_tools(_context: object, _page: object) -> types.ListToolsResult:
        listed = [types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema) for tool in tools]
        return types.ListToolsResult(tools=listed)

    async def call_tool(_context: object, asked: types.CallToolRequestParams) -> types.CallToolResult:
        reply = await call(asked.name, asked.arguments or {})
        return types.CallToolResult(content=[types.TextContent(text=reply)], is_error=reply.startswith(REFUSED))

    return Server(SERVER_NAME, on_list_tools=list_tools, on_call_tool=call_tool)
