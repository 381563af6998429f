"""Device objects for these tests."""

from tests.engine.volumes.cluster import pod
from tests.support.manifests import manifest

VERSION, DRIVER = "resource.k8s.io/v1", "gpu.example.com"
GPU = manifest("DeviceClass", "gpu", VERSION, spec={})
FAST = [{"cel": {"expression": f'device.attributes["{DRIVER}"].numa > 0'}}]


def devices(count, reach=None, **extra):
    listed = [
        {"name": f"gpu-{i}", "attributes": {"numa": {"int": i}}, **extra} for i in range(count)
    ]
    spec = {"driver": DRIVER, "pool": {"name": "pool", "resourceSliceCount": 1}, "devices": listed}
    return manifest("ResourceSlice", "gpus", VERSION, spec=spec | (reach or {"nodeName": "only"}))


def request(name="gpu", **wish):
    return {"name": name, "exactly": {"deviceClassName": "gpu", **wish}}


def claim(name, *requests, **fields):
    spec = {"devices": {"requests": list(requests or [request()]), **fields}}
    return manifest("ResourceClaim", name, VERSION, spec=spec)


def user(name, claim_name=None, **spec):
    entry = {"name": "gpu", "resourceClaimName": claim_name or name}
    return pod(name, resourceClaims=[entry], **spec)


TEMPLATE = manifest("ResourceClaimTemplate", "one", VERSION, spec={"spec": claim("any")["spec"]})


def stamped(name):
    return pod(name, resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "one"}])
