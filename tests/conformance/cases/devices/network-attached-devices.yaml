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
apiVersion: v1
kind: Node
metadata: {name: medium, labels: {kubernetes.io/hostname: medium, topology.kubernetes.io/zone: a}}
status: {allocatable: {cpu: '4', memory: 16Gi, pods: '110'}}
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
metadata: {name: fabric}
spec:
  driver: gpu.example.com
  nodeSelector:
    nodeSelectorTerms:
    - {matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}
  pool: {name: fabric, generation: 1, resourceSliceCount: 1}
  devices: [{name: gpu-0}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: anywhere}
spec:
  driver: nic.example.com
  allNodes: true
  pool: {name: anywhere, generation: 1, resourceSliceCount: 1}
  devices: [{name: gpu-0}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: a}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: b}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: c}
spec: {devices: {requests: [{name: nic, exactly: {deviceClassName: nic}}]}}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: network-attached-devices}
spec:
  description: >-
    A device that reaches a zone is taken once for all of it, and its claim can be shared across the
    zone. One for all nodes ties its claim to none.
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec:
        resourceClaims: [{name: a, resourceClaimName: a}]
        nodeSelector: {kubernetes.io/hostname: small}
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 2s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: sharer}
      spec:
        resourceClaims: [{name: a, resourceClaimName: a}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 3s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: b}
      spec:
        resourceClaims: [{name: b, resourceClaimName: b}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 4s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: c}
      spec:
        resourceClaims: [{name: c, resourceClaimName: c}]
        nodeSelector: {kubernetes.io/hostname: small}
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 5s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: d}
      spec:
        resourceClaims: [{name: c, resourceClaimName: c}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
