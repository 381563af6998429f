"""HTTP extenders and Python plugins behind a real server and worker."""

import base64

from tests.support.api import submit, wait_for_run
from tests.support.extender import serving
from tests.support.manifests import node, pod, text_of

CLUSTER = node("a", cpu="64"), node("b"), pod("web")
PLUGIN = """
from schedviz.sdk import Plugin

class Shaky(Plugin):
    def reserve(self, pod, node_name, state):
        {body}
"""


def first_attempt(http, text):
    run = submit(http, text)
    wait_for_run(http, run)
    [listed, *_] = http.get(f"/api/v1/runs/{run}/attempts").json()["items"]
    return http.get(f"/api/v1/runs/{run}/attempts/{listed['seq']}").json()


def upload(http, config):
    return http.post("/api/v1/scenarios", files={"files": ("up.yaml", text_of(config=config))})


def test_a_server_calls_only_what_its_operator_provides(start_server, tmp_path):
    plugin = tmp_path / "shaky.py"
    plugin.write_text(PLUGIN.format(body="raise KeyError('oops')"))
    with serving() as allowed, serving() as other:
        allowed.replies["filter"] = other.replies["filter"] = {"NodeNames": ["b"]}
        server = start_server(
            "--plugin", str(plugin), env={"SCHEDVIZ_EXTENDER_ALLOW_LIST": allowed.url}
        )
        text = text_of(*CLUSTER, config=allowed.config(nodeCacheCapable=True), until="0s")

        calls = {call["plugin"]: call for call in first_attempt(server.http, text)["calls"][::-1]}
        assert calls[allowed.url]["detail"].endswith(": b")
        assert "raise KeyError('oops')" in calls["Shaky"]["detail"]
        plugin.write_text(PLUGIN.format(body="return None"))
        assert first_attempt(server.http, text)["node"] == "b"

        unknown = {"profiles": [{"plugins": {"filter": {"enabled": [{"name": "Unheard"}]}}}]}
        for config, says in (
            (other.config(), "allow-list"),
            (allowed.config(tlsConfig={"caFile": str(plugin)}), "reads no file"),
            (unknown, "does not exist"),
        ):
            refusal = upload(server.http, config)
            assert refusal.is_client_error
            assert says in refusal.text
        assert other.requests == []

        key = base64.b64encode(b"a private key").decode()
        config = allowed.config(tlsConfig={"certData": key, "keyData": key})
        run = submit(server.http, text_of(*CLUSTER, config=config, until="0s"))
        wait_for_run(server.http, run)
        assert "client key" in server.http.get(f"/api/v1/runs/{run}/notices").text
        shown = server.http.get(f"/runs/{run}/scenario/").text
        assert "filterVerb" in shown
        assert key not in shown + server.log
