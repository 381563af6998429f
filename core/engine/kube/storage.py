"""Volumes, claims and the CSI objects around them."""

from core.engine.kube.meta import Resource


class PersistentVolume(Resource, kw_only=True): ...


class PersistentVolumeClaim(Resource, kw_only=True): ...


class StorageClass(Resource, kw_only=True): ...


class CSINode(Resource, kw_only=True): ...


class CSIDriver(Resource, kw_only=True): ...


class CSIStorageCapacity(Resource, kw_only=True): ...


class VolumeAttachment(Resource, kw_only=True): ...
