"""Plugins and extenders that a scenario describes without code."""

from core.engine.kube.meta import Json

ScriptedPluginSpec = Json
ScriptedExtenderSpec = Json
