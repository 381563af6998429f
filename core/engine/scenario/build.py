"""Documents into a validated Scenario."""

from collections.abc import Sequence

from core.engine.errors import InputError
from core.engine.kube import kinds
from core.engine.kube.admission import admit, admit_update
from core.engine.kube.convert import convert
from core.engine.kube.meta import Resource
from core.engine.scenario.config import read_config
from core.engine.scenario.documents import CONFIGURATION, SCENARIO, Document, InputReport
from core.engine.scenario.model import Scenario
from core.engine.scenario.node_groups import NodeGroup, group_nodes
from core.engine.scenario.spec import ScenarioSpec


def build_scenario(documents: Sequence[Document], report: InputReport | None = None) -> Scenario:
    script = next((each for each in documents if each.kind == SCENARIO), Document({}))
    default = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": CONFIGURATION}
    config = next((each.body for each in documents if each.kind == CONFIGURATION), default)
    spec = convert(script.body.get("spec", {}), ScenarioSpec)
    made: dict[str, list[Resource]] = {kind: [] for kind in kinds.KINDS}
    for kind in kinds.KINDS:
        for document in documents:
            if document.kind == kind:
                try:
                    made[kind].append(kinds.parse(admit(document.body, made.__getitem__)))
                except InputError as error:
                    raise error.within(origin=document.origin, subject=document.title) from None
    for group in spec.node_groups:
        made["Node"] += group_nodes(convert(group, NodeGroup))
    used = {each.namespace for listed in made.values() for each in listed} | {"default"}
    used |= {s.create["metadata"].get("namespace", "") for s in spec.steps if s.create}
    for name in used - {"", *(each.name for each in made["Namespace"])}:
        body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
        made["Namespace"].append(kinds.parse(admit_update(body)))
    objects = [o for each in made.values() for o in sorted(each, key=lambda o: o.key)]
    name = script.body.get("metadata", {}).get("name", documents[0].file)
    return Scenario(name, spec, read_config(config), objects, 1_800_000_000, script.origin)
