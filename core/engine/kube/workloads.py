"""The objects that make pods."""

from core.engine.kube.meta import Resource


class Deployment(Resource, kw_only=True): ...


class ReplicaSet(Resource, kw_only=True): ...


class ReplicationController(Resource, kw_only=True): ...


class StatefulSet(Resource, kw_only=True): ...


class DaemonSet(Resource, kw_only=True): ...


class Job(Resource, kw_only=True): ...
