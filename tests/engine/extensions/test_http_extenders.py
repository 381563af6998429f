import base64
import socket

import pytest

from core.engine.errors import InputError
from core.engine.trace.records import Notice
from tests.support.manifests import node, play, pod, priority_class, trace_of

CLUSTER = node("a", cpu="64"), node("b", cpu="8"), node("c"), pod("web")
CROWDED = (
    priority_class("high", 10),
    priority_class("middle", 5),
    node("a"),
    node("b"),
    pod("cheap", cpu="4", nodeName="a"),
    pod("dear", cpu="3", nodeName="b", priorityClassName="middle"),
    pod("tiny", cpu="100m", nodeName="b"),
    pod("web", cpu="3", priorityClassName="high"),
)


def first_attempt(extender, objects=CLUSTER, **settings):
    return play(*objects, config=extender.config(**settings), until="0s").pod("web").attempts[0]


def test_filter_prioritize_and_bind_by_name(extender):
    extender.replies = {
        "filter": {"NodeNames": ["c", "b"], "FailedNodes": {"a": "no"}},
        "prioritize": [
            {"Host": "c", "Score": 4},
            {"Host": "c", "Score": 1},
            {"Host": "?", "Score": 9},
        ],
        "bind": {"Error": ""},
    }
    attempt = first_attempt(
        extender, nodeCacheCapable=True, weight=2, urlPrefix=f"{extender.url}/v1//"
    )
    assert (attempt.node, attempt.scores["c"][f"{extender.url}/v1//"]) == ("c", 100)
    (path, filtered), (_, ranked), (_, bound) = extender.requests
    sent_pod = filtered.pop("Pod")
    assert (path, filtered) == ("/v1/filter", {"Nodes": None, "NodeNames": ["a", "b", "c"]})
    assert ranked["NodeNames"] == ["c", "b"]
    uid = sent_pod["metadata"]["uid"]
    assert bound == {"PodName": "web", "PodNamespace": "default", "PodUID": uid, "Node": "c"}
    assert extender.headers["Content-Type"] == "application/json"


def test_filter_with_whole_nodes(extender):
    extender.replies["filter"] = lambda _, sent: {"nodes": {"items": sent["Nodes"]["items"][2:]}}
    assert first_attempt(extender).node == "c"
    sent = extender.requests[0][1]
    assert sent["NodeNames"] is None
    assert sent["Nodes"]["items"][0]["status"]["allocatable"]["cpu"] == "64"


def test_nodes_sent_back_without_their_status_get_a_warning(extender):
    extender.replies["filter"] = {"Nodes": {"items": [{"metadata": {"name": "b"}}]}}
    run = play(*CLUSTER, config=extender.config())
    assert run.pod("web").node == "b"
    assert any("without their status" in warning for warning in run.warnings)


def test_both_kinds_of_failed_nodes_in_any_case_of_keys(extender):
    extender.replies["filter"] = {
        "nodenames": [],
        "failedNodes": {"a": "busy", "b": "busy", "unknown": "busy"},
        "FAILEDANDUNRESOLVABLENODES": {"b": "never"},
        "Extra": 1,
    }
    attempt = first_attempt(extender, nodeCacheCapable=True)
    assert attempt.message.startswith("0/3 nodes are available: 1 busy, 1 never.")
    assert "2 Preemption is not helpful" in attempt.message


def test_names_count_only_from_an_extender_with_a_node_cache(extender):
    extender.replies["filter"] = {"NodeNames": ["a"]}
    assert first_attempt(extender).result == "Unschedulable"


def test_managed_resources_limit_the_calls(extender):
    extender.replies["filter"] = {"Error": "asked"}
    assert first_attempt(extender, managedResources=[{"name": "example.com/fpga"}]).node == "a"
    assert extender.requests == []


@pytest.mark.parametrize("by_uid", [False, True])
def test_preempt_replaces_the_candidates(extender, by_uid):
    def only_b(handler, sent):
        pods = (sent["NodeNameToMetaVictims"] or sent["NodeNameToVictims"])["b"]["Pods"]
        uids = [{"UID": each["UID"] if by_uid else each["metadata"]["uid"]} for each in pods]
        return {"NodeNameToMetaVictims": {"b": {"Pods": uids, "NumPDBViolations": 0}}}

    extender.replies["preempt"] = only_b
    attempt = first_attempt(extender, CROWDED, nodeCacheCapable=by_uid)
    assert (attempt.nominated_node, attempt.victims) == ("b", ("default/dear",))
    assert (
        extender.requests[0][1]["NodeNameToVictims" if by_uid else "NodeNameToMetaVictims"] is None
    )


@pytest.mark.parametrize(
    ("victims", "says"),
    [
        ({}, "no candidate node for preemption"),
        ({"z": {"Pods": []}}, 'nodeinfo not found for node name "z"'),
        ({"a": {"Pods": [{"UID": "x"}]}}, "on node: a, but the pod is not found on that node"),
        ({"a": None}, 'expected at least one victim pod on node "a"'),
    ],
)
def test_a_useless_preempt_reply_evicts_nobody(extender, victims, says):
    extender.replies["preempt"] = {"NodeNameToMetaVictims": victims}
    attempt = first_attempt(extender, CROWDED)
    assert attempt.message.endswith(says)
    assert attempt.victims == ()


def test_a_failed_bind_fails_the_attempt_unless_it_is_ignorable(extender):
    extender.replies["bind"] = {"error": "no lease"}
    attempt = first_attempt(extender)
    assert (attempt.result, attempt.message) == ("Error", "no lease")
    assert first_attempt(extender, ignorable=True).result == "Scheduled"


def test_a_real_call_to_bind_is_warned_of_once(extender):
    extender.replies["bind"] = {}

    def warnings(*objects):
        records = trace_of(*objects, config=extender.config(), until="0s")
        return [each.message for each in records if isinstance(each, Notice)]

    (warning,) = warnings(*CLUSTER, pod("api"))
    assert extender.url in warning and "really asked to bind" in warning
    assert warnings(node("a"), pod("too-large", cpu="9")) == []


def silent(handler, sent):
    handler.server.stopping.wait()


def dripping(start):
    """Never finishes, yet is never quiet for as long as the timeout."""

    def reply(handler, sent):
        handler.wfile.write(start)
        while not handler.server.stopping.wait(0.02):
            handler.wfile.write(b" ")

    return reply


def hanging_up(start):
    def reply(handler, sent):
        handler.wfile.write(start)
        handler.close_connection = True

    return reply


LONG_BODY = b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n"
BAD_REPLIES = {
    "silent": (silent, "(Client.Timeout exceeded while awaiting headers)"),
    "dripping headers": (dripping(b"HTTP/1.1 200 OK\r\nX: "), "while awaiting headers)"),
    "dripping body": (dripping(LONG_BODY), "while reading body)"),
    "hangs up": (hanging_up(b""), '/filter": EOF'),
    "cut short": (hanging_up(LONG_BODY), "unexpected EOF"),
    "not HTTP": (hanging_up(b"hello\r\n\r\n"), "malformed HTTP response"),
    "503": (lambda handler, _: handler.answer(b"{}", 503), "/filter, code 503"),
    "empty": (b"", "EOF"),
    "HTML": (b"<html>", "invalid character '<' looking for beginning of value"),
    "no colon": (b'{"a" 1}', "invalid character '1' after object key"),
    "half JSON": (b'{"NodeNames": ["a"', "unexpected EOF"),
    "deep JSON": (b"[" * 100_000, "nested too deeply or has a huge number"),
    "an array": ([], "cannot unmarshal array into Go value of type v1.ExtenderFilterResult"),
    "a wrong type": ({"NodeNames": [1]}, "ExtenderFilterResult.NodeNames of type string"),
    "a new node": ({"NodeNames": ["z"]}, '"z" which is not found in the input node list'),
    "an error": ({"Error": "refused \ud800"}, "refused \ufffd"),
}


@pytest.mark.parametrize(("reply", "says"), BAD_REPLIES.values(), ids=BAD_REPLIES)
def test_a_slow_broken_or_malformed_reply(extender, reply, says):
    extender.replies["filter"] = reply
    settings = {"nodeCacheCapable": True, "httpTimeout": "400ms" if "while" in says else "30s"}
    attempt = first_attempt(extender, **settings)
    assert attempt.result == "Error"
    assert attempt.message.endswith(says)
    assert first_attempt(extender, ignorable=True, **settings).node == "a"


def test_the_call_after_a_timeout_is_answered(extender):
    def slow_once(handler, sent):
        extender.replies["filter"] = {"NodeNames": ["b"]}
        silent(handler, sent)

    extender.replies["filter"] = slow_once
    run = play(*CLUSTER, config=extender.config(nodeCacheCapable=True, httpTimeout="500ms"))
    assert (run.pod("web").attempts[0].result, run.pod("web").node) == ("Error", "b")


@pytest.mark.parametrize(
    "reply", [b"oops", [{"Host": "c", "Score": 1.5}], [{"Host": "c", "Score": 2**62}]]
)
def test_a_bad_prioritize_reply_is_always_ignored(extender, reply):
    extender.replies["prioritize"] = reply
    assert first_attempt(extender).node == "a"


def test_an_extender_that_is_down(extender):
    extender.replies["filter"] = {}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        message = first_attempt(extender, urlPrefix=f"http://{address}").message
    assert (
        message
        == f'Post "http://{address}/filter": dial tcp {address}: connect: connection refused'
    )


def test_the_command_line_follows_a_redirect(extender):
    extender.replies["filter"] = lambda handler, _: handler.answer(b"", 307, Location="/moved")
    config = extender.config(nodeCacheCapable=True)
    extender.replies["moved"] = {"NodeNames": ["b"]}
    assert play(*CLUSTER, config=config).pod("web").node == "b"


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def test_tls_checks_the_server_as_configured(extender, certificates):
    extender.use_tls(certificates)
    extender.replies["bind"] = {}
    named, authority = {"serverName": "extender.test"}, certificates / "server.crt"
    for settings, result in (
        ({}, "Error"),
        ({"enableHTTPS": True}, "Scheduled"),
        ({"tlsConfig": {"insecure": True}}, "Scheduled"),
        ({"tlsConfig": {"caFile": str(authority), **named}}, "Scheduled"),
        ({"tlsConfig": {"caData": encoded(authority), **named}}, "Scheduled"),
        ({"tlsConfig": {"caData": encoded(authority)}, "enableHTTPS": True}, "Error"),
        ({"tlsConfig": {"caFile": str(certificates / "client.crt"), **named}}, "Error"),
    ):
        assert first_attempt(extender, **settings).result == result, settings


def test_tls_with_a_client_certificate(extender, certificates):
    extender.use_tls(certificates, wants_client=True)
    extender.replies["bind"] = {}
    certificate, key = certificates / "client.crt", certificates / "client.key"
    for tls, result in (
        ({}, "Error"),
        ({"certFile": str(certificate), "keyFile": str(key)}, "Scheduled"),
        ({"certData": encoded(certificate), "keyData": encoded(key)}, "Scheduled"),
    ):
        assert first_attempt(extender, enableHTTPS=True, tlsConfig=tls).result == result


def test_unusable_tls_material_is_bad_input_and_is_not_shown(extender, certificates, tmp_path):
    with pytest.raises(InputError, match=r"extenders\[0\]\.tlsConfig\.caFile: cannot be read"):
        first_attempt(extender, tlsConfig={"caFile": str(tmp_path / "missing")})
    key = encoded(certificates / "server.key")
    with pytest.raises(InputError, match="not a matching") as refusal:
        first_attempt(
            extender, tlsConfig={"certData": encoded(certificates / "client.crt"), "keyData": key}
        )
    assert key[:40] not in str(refusal.value)
