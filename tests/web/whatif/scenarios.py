"""A small cluster with something to fix, and a scenario on which scoring strategies differ."""

from core.models import Run

# `big` fits only the cordoned node. The two `web` pods run in a zone each.
STUCK = """\
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: stuck}
spec:
  until: 1m
  nodeGroups:
    - name: small
      count: 2
      template: {status: {capacity: {cpu: 2}}}
      cycleLabels: {topology.kubernetes.io/zone: [east, west]}
    - name: large
      count: 1
      template: {spec: {unschedulable: true}, status: {capacity: {cpu: 8}}}
---
apiVersion: v1
kind: Pod
metadata: {name: big}
spec: {containers: [{name: main, image: big, resources: {requests: {cpu: 3}}}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: web, resources: {requests: {cpu: 500m}}}]}
"""
PACKING = """\
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: packing}
spec:
  nodeGroups:
    - {name: worker, count: 8, cycleLabels: {topology.kubernetes.io/zone: [a, b, c]}}
  steps:
    - count: 6
      create:
        apiVersion: v1
        kind: Pod
        metadata: {name: job}
        spec: {containers: [{name: main, image: job, resources: {requests: {cpu: 1, memory: 8Gi}}}]}
"""
CONFIGURATION = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"


def branch_of(response):
    """The finished run that a form led to."""
    assert response.status_code == 302, response.text
    branch = Run.objects.get(pk=response.url.split("/")[2])
    assert (branch.status, branch.error) == ("finished", "")
    return branch
