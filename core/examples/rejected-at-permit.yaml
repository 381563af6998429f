# How does a refusal at Permit differ from an error?
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: rejected-at-permit}
spec:
  description: >-
    The pod `refused` sleeps until a node joins at 0:20, then binds. The pod `broken` gets an error
    every time, so it needs no event: it retries on a backoff that doubles up to 10 seconds.
  until: 45s
  nodeGroups: [{name: worker, count: 2}]
  plugins:
    - name: approval
      podSelector: {matchLabels: {app: refused}}
      permit:
        - {code: Unschedulable, reason: not approved yet}
        - {code: Success}
      events: [{resource: Node, action: Add}]
    - name: audit
      podSelector: {matchLabels: {app: broken}}
      permit: [{code: Error, reason: the audit service is down}]
      events: [{resource: Node, action: Add}]
  steps:
    - at: 0s
      create:
        apiVersion: v1
        kind: Pod
        metadata: {name: refused, labels: {app: refused}}
        spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 1}}}]}
    - at: 0s
      create:
        apiVersion: v1
        kind: Pod
        metadata: {name: broken, labels: {app: broken}}
        spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 1}}}]}
    - at: 20s
      addNodes: {name: spare, count: 1}
