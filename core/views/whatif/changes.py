"""The forms of the What if tab. Each turns what was typed into scenario steps."""

import re
from collections import Counter
from functools import cached_property
from typing import Any, ClassVar

from django import forms
from django.http import QueryDict

from core.engine.clock import format_duration
from core.engine.errors import InputError
from core.engine.explain.why.room_remedies import node_like
from core.engine.kube.kinds import KINDS, parse
from core.engine.kube.meta import Json, object_key
from core.engine.kube.node import ZONE_LABEL, Node
from core.engine.kube.validation import validate
from core.engine.scenario.duration import Duration
from core.engine.scenario.formats.text import parse_yaml
from core.engine.scenario.limits import Limits
from core.engine.scenario.manifests import Manifests
from core.engine.trace.records import ObjectVersion
from core.engine.wording import counted, listed
from core.models import Run
from core.models.owned import Viewer
from core.services import runs
from core.services.whatif.branches import RUN_ON_MS, fixed_end_ms
from core.services.whatif.configurations import (
    STRATEGIES,
    own_configuration,
    read_configurations,
    with_strategy,
)
from core.views.cursor import Cursor
from core.views.manifests import to_yaml
from core.views.whatif import choosing

_SCALABLE = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController", "Job")
# The user wrote no step, so its place in the branch's scenario would mean nothing to them.
_STEP_PATH = re.compile(r"^(spec\.)?steps\[\d+\]\.?\w*\.?(merge\.?)?")


def name_field(label: str, help_text: str = "") -> forms.CharField:
    attrs = {"list": "suggestions", "autocomplete": "off", "spellcheck": "false", "class": "mono"}
    return forms.CharField(label=label, help_text=help_text, widget=forms.TextInput(attrs))


def yaml_field(label: str, help_text: str = "", *, required: bool = True) -> forms.CharField:
    widget = forms.Textarea({"rows": 18, "spellcheck": "false", "wrap": "off"})
    return forms.CharField(
        label=label, help_text=help_text, strip=False, required=required, widget=widget
    )


class Change(forms.Form):
    title: ClassVar[str]
    about: ClassVar[str]
    blamed: ClassVar[str]  # the field that gets the engine's complaints

    def __init__(self, cursor: Cursor, query: QueryDict, data: QueryDict | None = None) -> None:
        self.cursor, self.query = cursor, query
        self.warning = ""
        super().__init__(data, auto_id=f"{type(self).__name__}-%s", initial=self.first_values())
        if (end_ms := fixed_end_ms(cursor.run)) is not None:
            at_end = cursor.seq == cursor.run.last_seq
            self.fields["until"] = forms.CharField(
                label="Run until",
                initial=format_duration(end_ms + RUN_ON_MS * at_end),
                help_text=f"This run stops at {format_duration(end_ms)}.",
            )

    def first_values(self) -> dict[str, Any]:
        return {}

    def suggestions(self) -> list[str]:
        return []

    def plan(self, given: dict[str, Any]) -> tuple[str, list[Json]]:
        """The branch's name and its steps. May raise InputError."""
        raise NotImplementedError

    def clean_until(self) -> str:
        text: str = self.cleaned_data["until"]
        try:
            until_ms = Duration.parse(text)
        except ValueError as error:
            raise forms.ValidationError(f"{str(error).capitalize()}, not “{text}”.") from None
        if until_ms < (now_ms := self.cursor.trace.at_ms(self.cursor.seq)):
            raise forms.ValidationError(f"That is before the change, at {format_duration(now_ms)}.")
        return text

    def start(self, user: Viewer) -> Run | None:
        """The branch, or None once the form holds the reason why not."""
        if not self.is_valid():
            return None
        try:
            return self._branch(user, self.cleaned_data)
        except InputError as error:
            if _STEP_PATH.match(error.field):
                field = _STEP_PATH.sub("", error.field)
                error = InputError(error.problem, field=field, value=error.value)
            self.add_error(self.blamed, located(error))
            return None

    def _branch(self, user: Viewer, given: dict[str, Any]) -> Run:
        name, steps = self.plan(given)
        run, seq = self.cursor.run, self.cursor.seq
        return runs.branch(run, user, name=name, at_seq=seq, steps=steps, until=given.get("until"))


def located(error: InputError) -> str:
    """Typed text has lines, but no file name."""
    bare = InputError(error.problem, subject=error.subject, field=error.field, value=error.value)
    is_typed = error.origin.line and not error.origin.file
    return f"Line {error.origin.line}: {bare}" if is_typed else str(bare)


class _OnNodes(Change):
    def suggestions(self) -> list[str]:
        return choosing.node_names(self.cursor)[: choosing.MOST_SUGGESTIONS]


class AddNodes(_OnNodes):
    title = "Add nodes"
    about = "Empty nodes with the size, labels and taints of one that exists."
    blamed = "count"
    like = name_field("Like the node")
    count = forms.IntegerField(label="How many", min_value=1, max_value=50_000, initial=1)

    def clean_like(self) -> Node:
        number = choosing.find_node(self.cursor, self.cleaned_data["like"])
        version = self.cursor.trace.get(ObjectVersion, int(self.cursor.state.node_versions[number]))
        node = parse(version.body)
        assert isinstance(node, Node)
        return node

    def plan(self, given: dict[str, Any]) -> tuple[str, list[Json]]:
        model, count = given["like"], given["count"]
        name = f"{model.name}-new"
        group = {"name": name, "count": count, "template": node_like(model, name)}
        return f"Add {counted(count, 'node')} like {model.name}", [{"addNodes": group}]


class TakeNodes(_OnNodes):
    title = "Drain or cordon"
    about = "A drain evicts pods as kubectl does, and waits for disruption budgets."
    blamed = "nodes"
    action = forms.ChoiceField(
        label="Action", choices=[(each, each.title()) for each in ("drain", "cordon", "uncordon")]
    )
    nodes = name_field("Nodes", "One name, or several with commas between them.")

    def clean_nodes(self) -> list[str]:
        names = list(dict.fromkeys(self.cleaned_data["nodes"].replace(",", " ").split()))
        for name in names or [""]:
            choosing.find_node(self.cursor, name)
        return names

    def plan(self, given: dict[str, Any]) -> tuple[str, list[Json]]:
        action, names = given["action"], given["nodes"]
        return f"{action.title()} {listed(names, 3)}", [{action: {"name": name}} for name in names]


class LoseZone(Change):
    title = "Lose a zone"
    about = "Its nodes stop answering. Their pods are evicted, by default after five minutes."
    blamed = "zone"
    zone = name_field("Zone")

    def suggestions(self) -> list[str]:
        zones = {node.labels.get(ZONE_LABEL, "") for node in self.cursor.state.nodes.values()}
        return sorted(zones - {""})

    def clean_zone(self) -> str:
        zone: str = self.cleaned_data["zone"]
        if zone not in (zones := self.suggestions()):
            raise choosing.no_such("zone", zone, zones)
        return zone

    def plan(self, given: dict[str, Any]) -> tuple[str, list[Json]]:
        return f"Lose the zone {given['zone']}", [{"fail": {"zone": given["zone"]}}]


class Scale(Change):
    title = "Scale a workload"
    about = "Its controller makes or removes the pods."
    blamed = "replicas"
    workload = name_field("Workload", "A kind and a name, as in “Deployment shop/web”.")
    replicas = forms.IntegerField(label="Replicas", min_value=0)

    def suggestions(self) -> list[str]:
        # A Deployment would undo the scaling of its ReplicaSets.
        return choosing.object_titles(self.cursor, set(_SCALABLE) - {"ReplicaSet"})

    def clean_workload(self) -> ObjectVersion:
        found = choosing.find_object(self.cursor, self.cleaned_data["workload"])
        if found.kind not in _SCALABLE:
            raise forms.ValidationError(f"Only a {listed(_SCALABLE, joint='or')} can be scaled.")
        return found

    def plan(self, given: dict[str, Any]) -> tuple[str, list[Json]]:
        workload, replicas = given["workload"], given["replicas"]
        step = {"scale": _target(workload) | {"replicas": replicas}}
        return f"Scale {workload.name} to {replicas:,}", [step]


class Edit(Change):
    title = "Edit an object"
    about = "Only the fields that you change are patched."
    blamed = "text"
    version = forms.IntegerField(widget=forms.HiddenInput)  # what the text was edited from
    text = yaml_field("YAML")
    lookup_error = ""

    @cached_property
    def chosen(self) -> ObjectVersion | None:
        try:
            title = self.query.get("object")
            return choosing.find_object(self.cursor, title) if title else None
        except forms.ValidationError as error:
            self.lookup_error = error.messages[0]
            return None

    def first_values(self) -> dict[str, Any]:
        chosen = self.chosen
        return {"version": chosen.seq, "text": to_yaml(chosen.body)} if chosen else {}

    def suggestions(self) -> list[str]:
        others = choosing.object_titles(self.cursor, set(KINDS) - {"ReplicaSet"})
        return others + [f"Pod {key}" for key in choosing.pod_keys(self.cursor)]

    def plan(self, given: dict[str, Any]) -> tuple[str, list[Json]]:
        trace = self.cursor.trace
        if self.chosen is None or trace.kind_at(given["version"]) is not ObjectVersion:
            raise InputError(self.lookup_error or "Choose an object first.")
        before, documents = trace.get(ObjectVersion, given["version"]), parse_yaml(given["text"])
        if len(documents) != 1 or not isinstance(documents[0], dict):
            raise InputError("Expected one object.")
        patch = _patch_between(before.body, documents[0])
        metadata = patch.get("metadata", {})
        if "kind" in patch or not isinstance(metadata, dict) or {"name", "namespace"} & {*metadata}:
            raise InputError("Its kind, name and namespace must stay. To make another, apply it.")
        if not patch:
            raise InputError("Nothing was changed.")
        manifests = Manifests(Limits.from_environment())
        validate(manifests.read(documents[0]) or {})
        step = {"patch": _target(before) | {"merge": patch}}
        if any(manifests.scrubber.dropped.values()):
            self.warning = "Fields that have no bearing on scheduling were left out of the edit."
        return f"Edit {before.kind} {object_key(before.namespace, before.name)}", [step]


class Apply(Change):
    title = "Apply manifests"
    about = "As kubectl apply would. Secrets and environment values are never stored."
    blamed = "text"
    text = yaml_field("Manifests", "YAML or JSON. The output of helm template will do.")

    def plan(self, given: dict[str, Any]) -> tuple[str, list[Json]]:
        manifests = Manifests(Limits.from_environment())
        titles, steps = [], []
        for position, value in enumerate(_objects(given["text"]), 1):
            try:
                if not isinstance(value, dict):
                    raise InputError("expected a mapping")
                body = manifests.step({"apply": value})["apply"]
                if body["kind"] != "List":
                    titles.append(validate(body).title)
                    steps.append({"apply": body})
            except InputError as error:
                error.field = error.field.removeprefix("apply").removeprefix(".")
                raise error.within(subject=f"Object {position}") from None
        if not steps:
            raise InputError("Nothing in it bears on scheduling.")
        if left_out := manifests.ignored + Counter({"Helm hook": manifests.hooks}):
            kinds = listed([f"{kind} ({count})" for kind, count in left_out.items()])
            self.warning = f"Left out, since they have no bearing on scheduling: {kinds}."
        return f"Apply {listed(titles, 2)}", steps


class Configure(Change):
    title = "Swap the configuration"
    about = "Pods that are bound stay where they are, unless the whole run is played under it."
    blamed = "text"
    presets = STRATEGIES
    text = yaml_field("KubeSchedulerConfiguration")
    from_start = forms.BooleanField(label="Play the whole run under it", required=False)

    def first_values(self) -> dict[str, Any]:
        own, preset = own_configuration(self.cursor.run), self.query.get("preset")
        return {"text": to_yaml(with_strategy(own, preset) if preset in STRATEGIES else own)}

    def _branch(self, user: Viewer, given: dict[str, Any]) -> Run:
        documents = read_configurations(given["text"])
        if len(documents) != 1:
            raise InputError(f"Expected one configuration, not {len(documents)}.")
        run = self.cursor.run
        own = own_configuration(run)
        label = next((s for s in STRATEGIES if with_strategy(own, s) == documents[0]), None)
        return runs.branch(
            run,
            user,
            name=f"Swap to {label or 'another configuration'}",
            at_seq=None if given["from_start"] else self.cursor.seq,
            config=documents[0],
            until=given.get("until"),
        )


CHANGES: dict[str, type[Change]] = {
    "nodes": AddNodes,
    "drain": TakeNodes,
    "zone": LoseZone,
    "scale": Scale,
    "edit": Edit,
    "apply": Apply,
    "configure": Configure,
}


def _target(version: ObjectVersion) -> Json:
    named = {"kind": version.kind, "name": version.name}
    return named | ({"namespace": version.namespace} if version.namespace else {})


def _patch_between(before: Json, after: Json) -> Json:
    """The JSON merge patch that turns one into the other."""
    patch: Json = dict.fromkeys(key for key in before if key not in after)
    for key, value in after.items():
        if value != (old := before.get(key)):
            both_map = isinstance(old, dict) and isinstance(value, dict)
            patch[key] = _patch_between(before[key], value) if both_map else value
    return patch


def _objects(text: str) -> list[Any]:
    objects: list[Any] = []
    for value in parse_yaml(text):
        is_list = isinstance(value, dict) and isinstance(value.get("items"), list)
        objects += value["items"] if is_list else [value]
    return objects
