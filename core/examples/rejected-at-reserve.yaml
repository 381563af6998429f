# What brings back a pod that Reserve turned away?
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: rejected-at-reserve}
spec:
  description: >-
    The licence plugin refuses `solver` once, and listens only for new nodes. An unrelated pod at
    0:10 leaves it waiting; the node at 0:20 gets it retried and bound.
  until: 30s
  nodeGroups: [{name: worker, count: 2}]
  plugins:
    - name: licence
      podSelector: {matchLabels: {app: solver}}
      reserve:
        - {code: Unschedulable, reason: no licence seat is free}
        - {code: Success}
      events: [{resource: Node, action: Add}]
  steps:
    - at: 0s
      create:
        apiVersion: v1
        kind: Pod
        metadata: {name: solver, labels: {app: solver}}
        spec: {containers: [{name: main, image: solver, resources: {requests: {cpu: 2}}}]}
    - at: 10s
      create:
        apiVersion: v1
        kind: Pod
        metadata: {name: unrelated}
        spec: {containers: [{name: main, image: web, resources: {requests: {cpu: 1}}}]}
    - at: 20s
      addNodes: {name: spare, count: 1}
