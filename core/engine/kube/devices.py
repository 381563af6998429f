"""Dynamic resource allocation: devices, their classes, and claims for them."""

from core.engine.kube.meta import Resource


class ResourceClaim(Resource, kw_only=True): ...


class ResourceClaimTemplate(Resource, kw_only=True): ...


class ResourceSlice(Resource, kw_only=True): ...


class DeviceClass(Resource, kw_only=True): ...
