apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
extenders: [{urlPrefix: 'http://127.0.0.1:28471', filterVerb: filter}]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 1000
---
apiVersion: v1
kind: Node
metadata: {name: a-deny}
status: {allocatable: {cpu: '6', memory: 16Gi, pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {name: b}
status: {allocatable: {cpu: '6', memory: 16Gi, pods: '110'}}
---
apiVersion: v1
kind: Pod
metadata: {name: bystander}
spec: {nodeName: a-deny, priorityClassName: high, containers: [{name: c, image: app}]}
---
apiVersion: v1
kind: Pod
metadata: {name: victim-0}
spec:
  nodeName: b
  containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: victim-1}
spec:
  nodeName: b
  containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: victim-2}
spec:
  nodeName: b
  containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: preemptor-gated-during-evictions}
spec:
  description: >-
    An extender rejected the preemptor, so any update wakes it, and one does while its three
    evictions are being sent. DefaultPreemption gates it: a new node goes unheard, and only the
    delete of some pod releases it.
  until: 6s
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: urgent}
      spec:
        priorityClassName: high
        containers: [{name: c, image: app, resources: {requests: {cpu: '6'}}}]
  - at: 3s
    create:
      apiVersion: v1
      kind: Node
      metadata: {name: c}
      status: {allocatable: {cpu: '6', memory: 16Gi, pods: '110'}}
  - at: 5s
    delete: {kind: Pod, name: bystander, gracePeriodSeconds: 0}
