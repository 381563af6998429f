"""The HTTP extender that the recorded cases call. Its answers follow from node names alone.

filter      rejects *-deny (resolvable) and *-never (unresolvable)
prioritize  scores a node with the last digit in its name
preempt     vetoes *-veto
refuse      answers with an Error field
any other verb answers 500
"""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.conformance.scenario import Json

PORT = 28471  # Fixed: the scheduler quotes the URL in its messages.


def _names(args: Json) -> list[str]:
    if args.get("NodeNames") is not None:
        return args["NodeNames"]
    return [node["metadata"]["name"] for node in args["Nodes"]["items"]]


def _filter(args: Json) -> Json:
    denied = {n: "denied by extender" for n in _names(args) if n.endswith("-deny")}
    never = {n: "never allowed by extender" for n in _names(args) if n.endswith("-never")}
    passed = [name for name in _names(args) if name not in denied | never]
    result: Json = {"FailedNodes": denied, "FailedAndUnresolvableNodes": never}
    if args.get("NodeNames") is not None:
        return {**result, "NodeNames": passed}
    nodes = [node for node in args["Nodes"]["items"] if node["metadata"]["name"] in passed]
    return {**result, "Nodes": {"items": nodes}}


def _prioritize(args: Json) -> list[Json]:
    return [{"Host": n, "Score": int(re.findall(r"\d", "0" + n)[-1])} for n in _names(args)]


def _preempt(args: Json) -> Json:
    victims = args.get("NodeNameToMetaVictims") or {
        node: {**v, "Pods": [{"UID": pod["metadata"]["uid"]} for pod in v["Pods"]]}
        for node, v in (args.get("NodeNameToVictims") or {}).items()
    }
    return {"NodeNameToMetaVictims": {n: v for n, v in victims.items() if not n.endswith("-veto")}}


VERBS = {
    "/filter": _filter,
    "/prioritize": _prioritize,
    "/preempt": _preempt,
    "/refuse": lambda args: {"Error": "extender refused"},
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        args = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        verb = VERBS.get(self.path)
        body = json.dumps(verb(args) if verb else {}).encode()
        self.send_response(200 if verb else 500)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


class _Server(ThreadingHTTPServer):
    allow_reuse_port = True  # A recorder and a checker may serve side by side.


@contextmanager
def serving() -> Iterator[None]:
    with _Server(("127.0.0.1", PORT), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield
        server.shutdown()
