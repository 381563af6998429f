"""An object that a pod needs may be missing from the cluster, or only from the dump."""

from core.engine.kube.pod import Pod
from core.engine.scheduler.handle import Handle


def describe_absent(handle: Handle, pod: Pod, kind: str, key: str) -> str:
    return f"{kind} {key} does not exist"
