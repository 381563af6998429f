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
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu}
spec: {selectors: [{cel: {expression: device.driver == "gpu.example.com"}}]}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: nic}
spec: {selectors: [{cel: {expression: device.driver == "nic.example.com"}}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: small-gpus}
spec:
  driver: gpu.example.com
  nodeName: small
  pool: {name: small, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: gpu-0, attributes: {example.com/root: {int: 0}}}
  - {name: gpu-1, attributes: {example.com/root: {int: 1}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: large-gpus}
spec:
  driver: gpu.example.com
  nodeName: large
  pool: {name: large, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: gpu-0, attributes: {example.com/root: {int: 0}}}
  - {name: gpu-1, attributes: {example.com/root: {int: 1}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: small-nics}
spec:
  driver: nic.example.com
  nodeName: small
  pool: {name: small, generation: 1, resourceSliceCount: 1}
  devices: [{name: nic-0, attributes: {example.com/root: {int: 1}}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: large-nics}
spec:
  driver: nic.example.com
  nodeName: large
  pool: {name: large, generation: 1, resourceSliceCount: 1}
  devices: [{name: nic-0, attributes: {example.com/root: {string: '1'}}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: a}
spec:
  devices:
    requests:
    - {name: gpu, exactly: {deviceClassName: gpu}}
    - {name: nic, exactly: {deviceClassName: nic}}
    - {name: spare, exactly: {deviceClassName: gpu}}
    constraints: [{requests: [gpu, nic], matchAttribute: example.com/root}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: constraint-across-drivers}
spec:
  description: >-
    A GPU and a NIC must share a root, while a third request is free. Equal values of different types
    do not match.
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec:
        resourceClaims: [{name: a, resourceClaimName: a}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
