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
metadata: {name: gpus}
spec:
  driver: gpu.example.com
  nodeName: only
  pool: {name: only, generation: 1, resourceSliceCount: 1}
  devices: [{name: gpu-0}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: a}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors: [{cel: {expression: 'device.attributes["gpu.example.com"].ready'}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: error-backoff}
spec:
  description: >-
    A selector that fails is retried on a growing backoff, until the slice gains the attribute.
  until: 8s
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec:
        resourceClaims: [{name: a, resourceClaimName: a}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 4s
    patch:
      kind: ResourceSlice
      name: gpus
      merge: {spec: {devices: [{name: gpu-0, attributes: {ready: {bool: true}}}]}}
