import signal
import socket

from praxist_pipeline.cli.listening import listening


def test_a_connection_sends_each_write_at_once(monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with listening(0) as listener, socket.create_connection(listener.getsockname()), listener.accept()[0] as accepted:
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
