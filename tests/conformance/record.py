"""Play a scenario in real time against the real kube-scheduler, and keep its outcomes."""

import json
import math
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from tests.conformance import outcomes
from tests.conformance.controlplane import CLAIM_CONTROLLERS, ControlPlane
from tests.conformance.operations import Operator
from tests.conformance.scenario import Json, Scenario

CLAIM_KINDS = {"PersistentVolumeClaim", "ResourceClaim", "ResourceClaimTemplate"}
LATE = 0.85  # An attempt this far into a second may belong to the next one.


class Unusable(Exception):
    pass


def record(plane: ControlPlane, scenario: Scenario, agree: int) -> Json:
    """Play until `agree` runs are on time, and insist that they are identical."""
    runs: list[Json] = []
    for _ in range(agree + 4):
        run = play(plane, scenario)
        runs += [run] if run else []
        if runs and runs[-1] != runs[0]:
            raise Unusable(f"depends on a race or a random choice: {_first_difference(runs)}")
        if len(runs) == agree:
            return runs[0]
    raise Unusable("the machine is too busy to keep time")


def play(plane: ControlPlane, scenario: Scenario) -> Json | None:
    with ExitStack() as stack:
        stack.callback(plane.wipe)
        plane.create_all(scenario.objects)
        if scenario.kinds() & CLAIM_KINDS or scenario.has_ephemeral_volumes():
            stack.enter_context(plane.controllers(CLAIM_CONTROLLERS))
        time.sleep(1 - time.time() % 1)
        log = stack.enter_context(plane.scheduler(scenario.config, "-v=10", "--secure-port=0"))
        start = math.floor(_wait_until_running(log))
        through = scenario.until
        for second in range(scenario.until + 1):
            time.sleep(max(0, start + second + 0.03 - time.time()))
            steps = scenario.steps.get(second, [])
            if steps and time.time() > start + second + LATE:
                return None
            if _remove_terminated_pods(plane) and steps:
                through = min(through, second - 1)
            for step in steps:
                Operator(plane).perform(step)
        time.sleep(max(0, start + scenario.until + LATE - time.time()))
        attempts = outcomes.attempts_from_log(_entries(log), start)
    if any(a["at"] % 1 > LATE for history in attempts.values() for a in history):
        return None
    return _recording(attempts, through)


def _remove_terminated_pods(plane: ControlPlane) -> bool:
    """Stand in for the kubelets: a deleted pod goes when its grace period ends."""
    due = [
        meta
        for meta in (pod["metadata"] for pod in plane.request("GET", "/api/v1/pods")["items"])
        if "deletionTimestamp" in meta
        and datetime.fromisoformat(meta["deletionTimestamp"]).timestamp() <= time.time()
    ]
    for meta in due:
        plane.delete({**meta, "kind": "Pod", "gracePeriodSeconds": 0})
    return bool(due)


def _recording(attempts: dict[str, list[Json]], through: int) -> Json:
    """Keep what any faithful scheduler must repeat: stop at the first tie or race."""
    rows = []
    for pod, history in attempts.items():
        for second, outcome in outcomes.by_second(history).items():
            tries = [attempt for attempt in history if int(attempt["at"]) == second]
            rows.append((tries, {"second": second, "pod": pod, **outcome}))
    kept, last_second = [], through
    for tries, row in sorted(rows, key=lambda pair: pair[0][-1]["at"]):
        if row["second"] > last_second:
            break
        if "result" not in row:
            raise Unusable(f"{row['pod']} was still binding at the end: raise spec.until")
        totals = row.get("totals", {})
        best = [node for node, total in totals.items() if total == max(totals.values())]
        if "node" in row and len(best) > 1:
            kept.append({**row, "node": best})
            through = row["second"] - 1
            break
        if len(tries) > 1:
            last_second, through = row["second"], row["second"] - 1
        repeats_itself = "victims" not in row and len({a.get("message") for a in tries}) == 1
        if "node" in row or len(tries) == 1 or repeats_itself:
            kept.append(row)
    return {"through": through, "outcomes": sorted(kept, key=lambda r: (r["second"], r["pod"]))}


def _entries(log: Path) -> list[Json]:
    complete_lines = log.read_text().split("\n")[:-1]
    return [json.loads(line) for line in complete_lines if line.startswith("{")]


def _wait_until_running(log: Path) -> float:
    for _ in range(1500):
        if '"Handlers synced"' in log.read_text():
            time.sleep(0.01)
            return next(e["ts"] / 1000 for e in _entries(log) if e["msg"] == "Handlers synced")
        time.sleep(0.02)
    raise Unusable(f"kube-scheduler did not start: {log.read_text()[-600:]}")


def _first_difference(runs: list[Json]) -> str:
    first, last = runs[0]["outcomes"], runs[-1]["outcomes"]
    odd = [row for row in first + last if row not in first or row not in last]
    return f"{odd[0]['pod']} at {odd[0]['second']}s" if odd else "a repeated attempt"
