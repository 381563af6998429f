"""What `schedviz check` holds a run to."""

from core.engine.kube.meta import Json

Expectation = Json
