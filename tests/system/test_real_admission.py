"""Admission, validation and `schedviz snapshot`, held against a real API server."""

import json
import os
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from core.engine.kube import kinds
from core.engine.scenario.load import load_paths
from tests.conformance.controlplane import ApiError
from tests.engine.inputs import test_admission, test_bad_input
from tests.engine.inputs.samples import SECRET, container, load, node, only, pod, titles
from tests.support.waiting import wait_until
from tests.system.cluster import KUBECTL, needs_kubernetes

ADMITTED = test_admission.OTHERS | {name: case[0] for name, case in test_admission.REQUESTS.items()}
pytestmark = needs_kubernetes


@pytest.fixture
def plane(running_plane):
    yield running_plane
    running_plane.wipe()


def settled(plane, documents, is_done):
    """The last document's fate, once the API server's caches have caught up with the others."""
    *others, last = documents
    plane.create_all(others)

    def try_it():
        try:
            return is_done(
                plane.request("POST", "/api/v1/namespaces/default/pods?dryRun=All", last)
            )
        except ApiError as error:
            return is_done(error)

    wait_until(try_it, "the same outcome as ours", timeout=20)


def typed_spec(document):
    spec = msgspec.to_builtins(kinds.parse(document).spec, enc_hook=int)
    for each in spec["containers"]:
        each["ports"] = [port | {"protocol": port["protocol"] or "TCP"} for port in each["ports"]]
    return spec


@pytest.mark.parametrize("case", ADMITTED)
def test_a_pod_is_admitted_as_by_the_api_server(plane, case):
    ours = typed_spec(only(load(*ADMITTED[case]), "Pod").raw)

    def is_equal(real):
        return isinstance(real, dict) and typed_spec(only(load(real), "Pod").raw) == ours

    settled(plane, ADMITTED[case], is_equal)


@pytest.mark.parametrize("case", test_admission.REFUSED_BY_OTHERS)
def test_what_our_admission_refuses_the_api_server_refuses(plane, case):
    settled(plane, test_admission.REFUSED_BY_OTHERS[case], lambda real: isinstance(real, ApiError))


def test_what_our_validation_refuses_the_api_server_refuses(plane):
    for document, field, _ in test_bad_input.REFUSED:
        with pytest.raises(ApiError):
            plane.create(document)
            pytest.fail(f"the API server accepts {field}")


def snapshot(kubeconfig, *arguments):
    path = os.pathsep.join([str(Path(KUBECTL).parent), os.environ["PATH"]])
    env = os.environ | {"KUBECONFIG": kubeconfig, "PATH": path}
    env["KUBECACHEDIR"] = str(Path(kubeconfig).with_name("cache"))
    command = [sys.executable, "-c", "from schedviz.cli import main; main()", "snapshot"]
    return subprocess.run([*command, *arguments], env=env, capture_output=True, text=True)


def test_a_snapshot_is_complete_and_scrubbed(plane, tmp_path):
    secretive = container(env=[{"name": "A", "value": SECRET}])
    plane.create_all([node(), pod(containers=[secretive])])
    done = snapshot(plane.kubeconfig(), "--context", "main", "-o", str(tmp_path / "out.json"))
    assert done.returncode == 0, done.stderr
    assert "Read 1 node, 1 pod and" in done.stderr
    assert "warning" not in done.stderr
    text = (tmp_path / "out.json").read_text()
    assert SECRET not in text
    assert json.loads(text)["items"][-1]["listed"] == list(kinds.KINDS)
    loaded = load_paths([tmp_path / "out.json"])
    assert titles(loaded, "Pod") == ["Pod default/web"]
    assert loaded.report.missing == []
    assert {note.level for note in loaded.notes} == {"info"}


def test_a_snapshot_of_an_unknown_context_fails_clearly(plane, tmp_path):
    done = snapshot(plane.kubeconfig(), "--context", "absent", "-o", str(tmp_path / "out.json"))
    assert done.returncode == 2
    assert done.stderr.startswith("error: cannot reach the cluster")
    assert not (tmp_path / "out.json").exists()
