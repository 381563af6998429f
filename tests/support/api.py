"""A small scenario, and the few API calls with which tests of a real server play it."""

import re

from tests.support.waiting import wait_until

# `web` is refused by both nodes until the taint goes; `huge` never fits.
TAINT_LIFTED = """\
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: taint-lifted}
spec:
  until: 1m
  nodeGroups:
    - name: gpu
      count: 2
      template: {spec: {taints: [{key: gpu, effect: NoSchedule}]}}
  steps:
    - at: 30s
      patch: {kind: Node, name: gpu-1, merge: {spec: {taints: null}}}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop, labels: {app: web}}
spec: {containers: [{name: app, image: web, resources: {requests: {cpu: 1}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: huge, namespace: batch}
spec: {containers: [{name: app, image: job, resources: {requests: {cpu: 6}}}]}
"""


def submit(http, text=TAINT_LIFTED):
    """Upload a scenario, queue a run of it, and return the run's id."""
    scenario = http.post("/api/v1/scenarios", files={"files": ("scenario.yaml", text)})
    assert scenario.status_code == 201, scenario.text
    run = http.post("/api/v1/runs", json={"scenarioId": scenario.json()["id"]})
    assert run.status_code == 201, run.text
    return run.json()["id"]


def wait_for_run(http, run_id, status="finished"):
    def reached():
        run = http.get(f"/api/v1/runs/{run_id}").json()
        assert run["status"] in (status, "queued", "running"), run
        return run["status"] == status and run

    return wait_until(reached, f"run {run_id} to be {status}")


def printed_password(server):
    return re.search(r"as admin, with the password (\w+)", server.log)[1]


def use_admin_token(server):
    token = server.run("token", "admin", check=True).stdout.strip()
    server.http.headers["Authorization"] = f"Bearer {token}"
