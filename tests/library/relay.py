"""A proxy in front of a real service, which fails in the ways that a network does."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@contextmanager
def relay(target, faults):
    """Give the proxy's URL, and a list of the requests that it gets.

    `faults` maps the start of "METHOD /path" to what its next requests meet, in turn: `lost` passes
    one on and drops the reply, and a status is answered in the service's place.
    """
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def pass_on(self):
            line = f"{self.command} {self.path}"
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            seen.append((line, body))
            waiting = next((each for start, each in faults.items() if line.startswith(start)), [])
            fault = waiting.pop(0) if waiting else None
            if isinstance(fault, int):
                reply = httpx.Response(fault, headers={"retry-after": "7"})
            else:
                headers = {k: v for k, v in self.headers.items() if k.lower() != "host"}
                reply = service.request(self.command, self.path, headers=headers, content=body)
            if fault != "lost":
                self.send_response(reply.status_code)
                for name in {"content-type", "retry-after"} & set(reply.headers):
                    self.send_header(name, reply.headers[name])
                self.end_headers()
                self.wfile.write(reply.content)

        do_GET = do_POST = do_DELETE = pass_on

        def log_message(self, *_):
            pass

    with (
        httpx.Client(base_url=target, timeout=120, verify=False) as service,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()
