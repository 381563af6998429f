"""What the tests against a real control plane need."""

import os
import shutil

import pytest

from tests.conformance.controlplane import available

KUBECTL = shutil.which("kubectl", path=os.environ.get("KUBE_BIN"))
needs_kubernetes = pytest.mark.skipif(
    not (available() and KUBECTL),
    reason="needs etcd, the Kubernetes servers and kubectl in KUBE_BIN",
)
