# Which edits to a pod wake it?
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: gates-and-tolerations}
spec:
  description: >-
    Lifting one of two gates on `report` does nothing; lifting the last one frees it. A new
    toleration wakes the pod that gets it, `train-0`, and not its twin.
  until: 40s
  nodeGroups:
    - name: gpu
      count: 2
      template: {spec: {taints: [{key: gpu, effect: NoSchedule}]}}
  steps:
    - at: 0s
      create:
        apiVersion: v1
        kind: Pod
        metadata: {name: report}
        spec:
          schedulingGates: [{name: example.com/quota}, {name: example.com/approval}]
          tolerations: [{key: gpu, operator: Exists}]
          containers: [{name: main, image: report, resources: {requests: {cpu: 1}}}]
    - at: 0s
      count: 2
      create:
        apiVersion: v1
        kind: Pod
        metadata: {name: train}
        spec:
          containers: [{name: main, image: train, resources: {requests: {cpu: 2}}}]
    - at: 10s
      patch: {kind: Pod, name: report, merge: {spec: {schedulingGates: [{name: example.com/approval}]}}}
    - at: 20s
      patch: {kind: Pod, name: report, merge: {spec: {schedulingGates: null}}}
    - at: 30s
      patch:
        kind: Pod
        name: train-0
        merge:
          spec:
            tolerations:
              - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
              - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
              - {key: gpu, operator: Exists}
