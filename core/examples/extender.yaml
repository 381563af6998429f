# How does an extender overrule the plugins?
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: extender}
spec:
  description: >-
    The plugins would pick the big node, as they do for `plain`. For `licensed`, an extender filters
    that node out and scores worker-2 up. Its answers stand beside the plugins' in the attempt.
  until: 10s
  nodeGroups:
    - {name: worker, count: 3}
    - name: big
      count: 1
      template: {status: {allocatable: {cpu: 32, memory: 128Gi, pods: 110}}}
  extenders:
    - name: licence-server
      podSelector: {matchLabels: {licence: needed}}
      filter:
        - {names: [big-0], code: UnschedulableAndUnresolvable, reason: not licensed for 32 cores}
      prioritize:
        - {score: 0, nodes: [{names: [worker-2], score: 10}]}
  steps:
    - at: 1s
      create:
        apiVersion: v1
        kind: Pod
        metadata: {name: plain}
        spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 2}}}]}
    - at: 2s
      create:
        apiVersion: v1
        kind: Pod
        metadata: {name: licensed, labels: {licence: needed}}
        spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 2}}}]}
