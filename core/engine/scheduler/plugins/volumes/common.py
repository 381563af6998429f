"""What several of the volume plugins need."""

from collections.abc import Hashable

from core.engine.kube.pod import Pod
from core.engine.kube.storage import PersistentVolumeClaim, claim_keys, named_claim_keys
from core.engine.scheduler.handle import Handle
from core.engine.scheduler.plugin import Detailed, Hint
from core.engine.scheduler.plugins.absent import describe_absent
from core.engine.trace.status import unresolvable


def claim_not_found(handle: Handle, key: str) -> Detailed:
    status = unresolvable(f'persistentvolumeclaim "{key.rpartition("/")[2]}" not found')
    return Detailed(status, describe_absent(handle, "PersistentVolumeClaim", key))


def claim_of_another(pod: Pod, claim: PersistentVolumeClaim) -> Detailed:
    status = unresolvable(f"PVC {claim.key} was not created for pod {pod.key} (pod is not owner)")
    return Detailed(status, f"claim {claim.key} has the name that an ephemeral volume needs")


def volumes_signature(pod: Pod) -> Hashable:
    """All that the hints read of a pod. Equal specs are one object."""
    if all(volume.persistent_volume_claim for volume in pod.spec.volumes):
        return frozenset(claim_keys(pod))
    return frozenset(claim_keys(pod)), pod.namespace, pod.spec


def on_own_claim(pod: Pod, old: object, claim: PersistentVolumeClaim) -> Hint:
    return _claim_hint(claim, claim_keys(pod))


def on_named_claim(pod: Pod, old: object, claim: PersistentVolumeClaim) -> Hint:
    return _claim_hint(claim, named_claim_keys(pod))


def _claim_hint(claim: PersistentVolumeClaim, used: list[str]) -> Hint:
    if claim.key in used:
        return Hint(True, f"the pod uses claim {claim.key}")
    return Hint(False, "the pod does not use this claim")
