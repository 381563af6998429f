apiVersion: v1
kind: Node
metadata: {name: plain, labels: {kubernetes.io/hostname: plain, census: plain}}
status: {allocatable: {cpu: '4', memory: 32Gi, pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {name: ssd, labels: {kubernetes.io/hostname: ssd, census: ssd, disk: ssd}}
status: {allocatable: {cpu: '4', memory: 32Gi, pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {name: tainted, labels: {kubernetes.io/hostname: tainted, census: tainted}}
spec: {taints: [{key: gpu, effect: NoSchedule}]}
status: {allocatable: {cpu: '4', memory: 32Gi, pods: '110'}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: disk}
spec:
  selector: {matchLabels: {app: disk}}
  template:
    metadata: {labels: {app: disk}}
    spec:
      nodeSelector: {disk: ssd}
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: everywhere}
spec:
  selector: {matchLabels: {app: everywhere}}
  template:
    metadata: {labels: {app: everywhere}}
    spec:
      tolerations: [{operator: Exists}]
      containers: [{name: main, image: v1, resources: {requests: {cpu: 100m}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: daemonset-on-a-new-node}
spec:
  description: >-
    DaemonSets follow nodes as they are added, cordoned, tainted and relabelled. A node that is
    too small gets a pod that stays Pending.
  steps:
  - at: 10m
    addNodes: {name: new, count: 2, template: {metadata: {labels: {census: new}}, spec: {unschedulable: true}}}
  - at: 20m
    addNodes: {name: tiny, count: 1, template: {status: {capacity: {cpu: 200m}}}}
  - at: 30m
    patch: {kind: Node, name: ssd, merge: {metadata: {labels: {disk: null}}}}
  - at: 30m
    patch: {kind: Node, name: plain, merge: {metadata: {labels: {disk: ssd}}}}
  - at: 30m
    patch: {kind: Node, name: tainted, merge: {spec: {taints: null}}}
  - at: 40m
    patch: {kind: Node, name: plain, merge: {spec: {taints: [{key: busy, effect: NoSchedule}]}}}
  - at: 50m
    patch: {kind: Node, name: tainted, merge: {spec: {taints: [{key: out, effect: NoExecute}]}}}
