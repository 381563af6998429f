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
kind: DeviceClass
metadata: {name: nic}
spec: {selectors: [{cel: {expression: device.driver == "nic.example.com"}}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: gpus-0}
spec:
  driver: gpu.example.com
  nodeName: only
  pool: {name: only, generation: 1, resourceSliceCount: 2}
  devices: [{name: gpu-0}, {name: gpu-1}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: nics}
spec:
  driver: nic.example.com
  nodeName: only
  pool: {name: only, generation: 1, resourceSliceCount: 1}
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
spec: {devices: {requests: [{name: nic, exactly: {deviceClassName: nic, allocationMode: All}}]}}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: incomplete-pool}
spec:
  description: >-
    A pool that lacks a slice serves a count, but a request for All is an Error until the slice arrives.
  until: 6s
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec:
        resourceClaims: [{name: a, resourceClaimName: a}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 2s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: b}
      spec:
        resourceClaims: [{name: b, resourceClaimName: b}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 3s
    create:
      apiVersion: resource.k8s.io/v1
      kind: ResourceSlice
      metadata: {name: gpus-1}
      spec:
        driver: gpu.example.com
        nodeName: only
        pool: {name: only, generation: 1, resourceSliceCount: 2}
        devices: [{name: gpu-2}]
