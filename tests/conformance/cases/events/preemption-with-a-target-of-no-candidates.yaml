apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- pluginConfig:
  - {name: DefaultPreemption, args: {minCandidateNodesPercentage: 10, minCandidateNodesAbsolute: 0}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 100
---
apiVersion: v1
kind: Node
metadata: {name: a}
status: {allocatable: {cpu: '1', memory: 8Gi, pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {name: b}
status: {allocatable: {cpu: '1', memory: 8Gi, pods: '110'}}
---
apiVersion: v1
kind: Pod
metadata: {name: low}
spec:
  nodeName: a
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: peer}
spec:
  nodeName: b
  priorityClassName: high
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: urgent}
spec:
  priorityClassName: high
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: preemption-with-a-target-of-no-candidates}
spec:
  description: >-
    Ten per cent of two nodes, with no absolute minimum, leaves no room for any candidate.
