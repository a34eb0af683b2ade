"""What the loopback model servers share: HTTP, the script, and the record of requests."""

import json
import socket
import threading
import traceback
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

from tests.support.scripts import HttpError, RawReply, play, say
from tooltrial.models.history import IMAGES_APART


class Refusal(Exception):
    """A request that the real service would not accept."""

    def __init__(self, message, status=400, code=None):
        super().__init__(message)
        self.error = HttpError(status, message, code)


class ModelServer:
    """A context manager. `env` holds the variables that point a provider's client at it.

    `requests` has each accepted request, `refusals` the message of each refused one, and `peak` the most that
    were in flight at once. A benchmark sets `record=False` to keep none, and `strict=False` to skip the checks.
    `tls` is an SSL context.
    """

    model_id: str

    def __init__(self, script=None, *, record=True, strict=True, port=0, tls=None):
        self.script = script or say("42")
        self.requests = []
        self.refusals = []
        self.peak = 0
        self.connections = 0
        self.record = record
        self.strict = strict
        self._port = port
        self._tls = tls
        self._in_flight = 0
        self._sockets = set()
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._script_errors = []

    def __enter__(self):
        self._listener = _Listener(("127.0.0.1", self._port), _Connection)
        self._listener.owner = self
        if self._tls:
            self._listener.socket = self._tls.wrap_socket(self._listener.socket, server_side=True)
        self.url = f"{'https' if self._tls else 'http'}://127.0.0.1:{self._listener.server_address[1]}"
        threading.Thread(target=self._listener.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._listener.shutdown()
        self._listener.server_close()
        self.drop_connections()
        assert not self._script_errors, f"The model's script raised:\n{self._script_errors[0]}"

    def drop_connections(self):
        for connection in list(self._sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def read(self, path, headers, raw):
        """The neutral request; raises Refusal."""
        raise NotImplementedError

    def write(self, request, reply):
        """The JSON of a successful reply."""
        raise NotImplementedError

    def is_streamed(self, request):
        return request.body.get("stream") or request.path.endswith("-stream")

    def stream(self, body):
        """That JSON as the provider streams it, a word at a time."""
        raise NotImplementedError

    def write_error(self, error):
        """The JSON and the headers of an error."""
        raise NotImplementedError

    def respond(self, path, headers, raw):
        try:
            request = self.read(path, headers, raw)
        except Refusal as refusal:
            self.refusals.append(refusal.error.message)
            return self._error(refusal.error)
        if self.record:
            self.requests.append(request)
        with self._counted():
            try:
                reply = play(self.script, request)
            except Exception:
                self._script_errors.append(traceback.format_exc())
                return self._error(HttpError(400, f"The script raised: {self._script_errors[-1]}"))
            if reply.delay:
                self._closing.wait(reply.delay)
        if reply.error:
            return self._error(reply.error)
        if reply.raw is None and self.is_streamed(request):
            return self.stream(self.write(request, reply))
        return reply.raw or RawReply(self.write(request, reply))

    def _error(self, error):
        body, headers = self.write_error(error)
        if error.retry_after is not None:
            headers.setdefault("Retry-After", str(error.retry_after))
        return RawReply(body, error.status, headers)

    @contextmanager
    def _counted(self):
        with self._lock:
            self._in_flight += 1
            self.peak = max(self.peak, self._in_flight)
        try:
            yield
        finally:
            with self._lock:
                self._in_flight -= 1

    @contextmanager
    def connected(self, connection):
        with self._lock:
            self.connections += 1
            self._sockets.add(connection)
        try:
            yield
        finally:
            self._sockets.discard(connection)


def parse_body(raw):
    def refuse_constant(name):
        raise ValueError(f"{name} is not JSON")

    try:
        return json.loads(raw.decode(), parse_constant=refuse_constant)
    except ValueError as error:
        raise Refusal(f"The body is not valid JSON: {error}") from None


def conversation(entries):
    """The neutral request's fields, from (role, text) pairs."""
    entries = [entry for entry in entries if entry != ("user", IMAGES_APART)]
    start = max((index for index, (role, _) in enumerate(entries) if role == "user"), default=0)
    users = [text for role, text in entries if role == "user"]
    return {
        "question": users[-1] if users else "",
        "system": "\n".join(text for role, text in entries if role in ("system", "developer")),
        "tool_results": [text for role, text in entries[start:] if role == "tool"],
        "turn": sum(role == "assistant" for role, _ in entries[start:]),
        "user_messages": users,
    }


class _Listener(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 4096


class _Connection(StreamRequestHandler):
    """Just enough HTTP/1.1: http.server's header parsing would cost more than the client under test."""

    disable_nagle_algorithm = True

    def handle(self):
        with self.server.owner.connected(self.request), suppress(OSError):
            while (line := self.rfile.readline()) and self._exchange(line.decode().split()[1]):
                pass

    def _exchange(self, path):
        headers = {}
        while line := self.rfile.readline().strip():
            name, _, value = line.decode("latin-1").partition(":")
            headers[name.lower()] = value.strip()
        length = int(headers.get("content-length", 0))
        raw = self.rfile.read(length)
        if len(raw) < length or not headers:  # the client gave up
            return False
        body, status, reply_headers = self.server.owner.respond(path, headers, raw)
        if body is None:
            return False
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        fields = {"Content-Type": "application/json", "Content-Length": len(body), **reply_headers}
        head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        self.wfile.write(f"HTTP/1.1 {status} Scripted\r\n{head}\r\n".encode() + body)
        return True
