"""A loopback HTTP server that records what it is sent, and answers as a test tells it to."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    path: str
    headers: Message
    body: bytes

    def json(self):
        return json.loads(self.body)


def reply(status=200, body=b"", **headers):
    """The bytes of a reply. A body that is not bytes is sent as JSON."""
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"content_length": len(body), **headers}
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {status} Any\r\n{lines}\r\n".encode() + body


class Receiver(ThreadingHTTPServer):
    """Gives its `answers` in turn, and the last one from then on.

    An answer is bytes, or a function of the call that returns bytes or yields them in pieces.
    """

    def __init__(self, *answers, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answers = list(answers) or [reply(204)]
        self.calls, self.connections = [], 0
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def hang(self, _call):
        """An answer that never comes."""
        self.closing.wait()
        return b""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        call = Call(self.path, self.headers, self.rfile.read(int(self.headers["content-length"])))
        answers = self.server.answers
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        self.server.calls.append(call)
        answer = answer(call) if callable(answer) else answer
        with suppress(OSError):
            for piece in [answer] if isinstance(answer, bytes) else answer:
                self.wfile.write(piece)

    def log_message(self, *_):
        pass
