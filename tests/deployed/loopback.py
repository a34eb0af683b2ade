"""A loopback HTTP server that plays an agent, a collector or a webhook."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Received(NamedTuple):
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Loopback(ThreadingHTTPServer):
    """`answer(received)` returns a body, `(status, body)`, `(status, body, headers)`, or None to hang up."""

    def __init__(self, answer=lambda received: b""):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.received = []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def hang(self, received):
        self.closing.wait()

    def handle_error(self, request, client_address):
        """A client may leave before its reply."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        received = Received(headers, self.rfile.read(int(headers["content-length"])))
        self.server.received.append(received)
        answer = self.server.answer(received)
        if answer is None:
            return
        status, body, extra = (*answer, {})[:3] if isinstance(answer, tuple) else (200, answer, {})
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **extra}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
