apiVersion: v1
kind: Node
metadata: {name: small, labels: {kubernetes.io/hostname: small, topology.kubernetes.io/zone: a}}
status: {allocatable: {cpu: '2', memory: 8Gi, pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {name: large, labels: {kubernetes.io/hostname: large, topology.kubernetes.io/zone: b}}
status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: small}
spec: {drivers: [{name: pxd.portworx.com, nodeID: small, allocatable: {count: 1}}]}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata:
  name: large
  annotations: {storage.alpha.kubernetes.io/migrated-plugins: kubernetes.io/portworx-volume}
spec: {drivers: [{name: pxd.portworx.com, nodeID: large, allocatable: {count: 1}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: on-small}
spec:
  volumes: [{name: v0, portworxVolume: {volumeID: a}}]
  nodeName: small
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: on-large}
spec:
  volumes: [{name: v0, portworxVolume: {volumeID: b}}]
  nodeName: large
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: db}
spec:
  volumes: [{name: v0, portworxVolume: {volumeID: c}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: portworx-counts-once-migrated}
spec: {description: "A Portworx volume counts only on a node that lists the plugin as migrated."}
