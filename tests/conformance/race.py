"""Time `schedviz run` and the real kube-scheduler on the same workload, one after the other.

The comparison favours kube-scheduler. It starts with every object already loaded, and after its
first decision the API server is paused, so that only its scheduling loop is timed, on every core.
schedviz is timed as a whole process: start-up, parsing, scheduling and printing the report.
"""

import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tests.conformance.controlplane import CREATED_FIRST, ControlPlane, unverified_connection
from tests.conformance.scenario import Json, load
from tests.support.waiting import free_port

RACES = Path(__file__).parent / "races"
DECISIONS = re.compile(r"^scheduler_scheduling_algorithm_duration_seconds_count (\S+)$", re.M)


def rate_of_kube_scheduler(path: Path) -> tuple[int, float]:
    scenario = load(path)
    created = [step["create"] for steps in scenario.steps.values() for step in steps]
    pods = sum(obj["kind"] == "Pod" for obj in created)
    with ControlPlane() as plane:
        plane.create_all([obj for obj in scenario.objects if obj["kind"] in CREATED_FIRST])
        with ThreadPoolExecutor(8) as pool:
            rest = [obj for obj in scenario.objects + created if obj["kind"] not in CREATED_FIRST]
            list(pool.map(plane.create, rest))
        port = free_port()
        flags = [f"--secure-port={port}", "--authorization-always-allow-paths=/metrics"]
        with plane.scheduler(scenario.config, *flags):
            _wait_for_decisions(port, 1)
            plane.freeze()
            before, start = _decisions(port), time.monotonic()
            after = _wait_for_decisions(port, pods)
            return pods, (after - before) / (time.monotonic() - start)


def time_schedviz(command: list[str], path: Path) -> tuple[int, float]:
    start = time.monotonic()
    output = subprocess.check_output([*command, "run", str(path), "-o", "json"])
    elapsed = time.monotonic() - start
    return sum(bool(pod["node"]) for pod in json.loads(output)["pods"].values()), elapsed


def _decisions(port: int) -> int:
    with suppress(OSError):
        connection = unverified_connection(port)
        connection.request("GET", "/metrics")
        found = DECISIONS.search(connection.getresponse().read().decode())
        return int(float(found[1])) if found else 0
    return 0


def _wait_for_decisions(port: int, count: int) -> int:
    for _ in range(2000):
        if (made := _decisions(port)) >= count:
            return made
        time.sleep(0.3)
    raise SystemExit(f"kube-scheduler did not make {count} decisions")


def race(path: Path, command: list[str]) -> Json:
    pods, rate = rate_of_kube_scheduler(path)
    bound, elapsed = time_schedviz(command, path)
    if bound != pods:
        raise SystemExit(f"schedviz bound {bound} of the {pods} pods of {path}")
    return {
        "workload": path.name.partition(".")[0],
        "pods": pods,
        "kube_pods_per_s": round(rate, 2),
        "schedviz_pods_per_s": round(pods / elapsed, 2),
        "ratio": round(pods / elapsed / rate, 2),
    }
