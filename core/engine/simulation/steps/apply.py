"""Applying a scenario's steps."""

from core.engine.errors import InputError
from core.engine.kube.kinds import KINDS
from core.engine.kube.meta import Resource, object_key
from core.engine.scenario.config import read_config
from core.engine.scenario.steps import Step, Target
from core.engine.simulation.world import World
from core.engine.trace.records import StepApplied

STEP = "step"


def apply_step(world: World, step: Step) -> None:
    """May raise InputError; the caller adds which step it was."""
    store = world.store
    if step.create:
        obj = store.admitted(step.create)
        world.recorder.add(StepApplied(0, 0, f"Create {obj.title}"))
        for name in [""] if step.count is None else [f"{obj.name}-{i}" for i in range(step.count)]:
            store.add(obj, STEP, name)
    elif step.patch and (target := _find(world, step.patch)):
        world.recorder.add(StepApplied(0, 0, f"Patch {target.title}"))
        store.patch(target, step.patch.merge, STEP)
    elif step.delete and (target := _find(world, step.delete)):
        world.recorder.add(StepApplied(0, 0, f"Delete {target.title}"))
        store.delete(target, STEP, step.delete.grace_period_seconds)
    elif step.configure is not None:
        world.recorder.add(StepApplied(0, 0, "Swap the scheduler's configuration"))
        world.reconfigure(read_config(step.configure))


def _find(world: World, target: Target) -> Resource | None:
    key = object_key(target.namespace if KINDS[target.kind].namespaced else "", target.name)
    found = world.store.find(target.kind, key)
    if found is None:
        if not world.store.once_held(target.kind, key):
            raise InputError(f"no {target.kind} of this name exists", field="name", value=key)
        world.recorder.notice("A step names it, but it is gone by then.", f"{target.kind} {key}")
    return found
