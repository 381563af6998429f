"""A real HTTP extender on loopback, whose replies each test sets."""

import json
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        verb = self.path.rpartition("/")[2]
        self.server.requests.append((self.path, body))
        self.server.headers = self.headers
        reply = self.server.replies[verb]
        if callable(reply):
            reply = reply(self, body)
        if reply is not None:
            self.answer(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    def handle(self):
        with suppress(OSError):  # The scheduler hangs up on a slow reply.
            super().handle()

    def answer(self, body, code=200, **headers):
        self.send_response(code)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class Extender(ThreadingHTTPServer):
    """`replies` has, by verb, JSON, bytes, or a function of the handler and the request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies = {}
        self.requests = []
        self.stopping = threading.Event()
        self.tls = None

    def use_tls(self, certificates, *, wants_client=False):
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificates / "server.crt", certificates / "server.key")
        if wants_client:
            self.tls.verify_mode = ssl.CERT_REQUIRED
            self.tls.load_verify_locations(certificates / "client.crt")
        self.url = self.url.replace("http:", "https:")

    def get_request(self):
        connection, address = super().get_request()
        if self.tls:
            connection = self.tls.wrap_socket(connection, server_side=True)
        return connection, address

    def config(self, **settings):
        verbs = {f"{verb}Verb": verb for verb in self.replies}
        return {"extenders": [{"urlPrefix": self.url, "weight": 1, **verbs, **settings}]}


@contextmanager
def serving():
    with Extender() as server:
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield server
        finally:
            server.stopping.set()
            server.shutdown()
