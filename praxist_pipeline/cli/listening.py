"""What the commands that serve share: a port on loopback, and the signals that end them."""

import os
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from praxist_pipeline.errors import PraxError

HOST = "127.0.0.1"


@contextmanager
def listening(port: int) -> Iterator[socket.socket]:
    """The block ends quietly on Ctrl-C, SIGTERM or the terminal's closing."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise PraxError(f"Cannot listen on port {port}: {cause}. Give another --port.") from None
    # Or each answer on a connection that is kept alive waits 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # not under nohup
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    with listener, suppress(KeyboardInterrupt):
        yield listener
