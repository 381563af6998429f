apiVersion: v1
kind: Node
metadata: {name: only, labels: {kubernetes.io/hostname: only}}
status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu}
spec: {selectors: [{cel: {expression: device.driver == "gpu.example.com"}}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: gpus-0}
spec:
  driver: gpu.example.com
  nodeName: only
  pool: {name: only, generation: 1, resourceSliceCount: 2}
  devices: [{name: gpu-0}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: gpus-1}
spec:
  driver: gpu.example.com
  nodeName: only
  pool: {name: only, generation: 1, resourceSliceCount: 2}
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
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, allocationMode: All}}]}}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: invalid-pool}
spec:
  description: >-
    A device name that repeats in a pool makes every search there an Error.
  until: 2s
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec:
        resourceClaims: [{name: a, resourceClaimName: a}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: b}
      spec:
        resourceClaims: [{name: b, resourceClaimName: b}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
