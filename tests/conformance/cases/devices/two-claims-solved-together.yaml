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
  devices:
  - {name: gpu-0, attributes: {fast: {bool: true}}}
  - {name: gpu-1, attributes: {fast: {bool: false}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: any}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: fast}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors: [{cel: {expression: 'device.attributes["gpu.example.com"].fast'}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: more}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: two-claims-solved-together}
spec:
  description: >-
    The first claim gives up the device that the second one needs.
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: both}
      spec:
        resourceClaims:
        - {name: any, resourceClaimName: any}
        - {name: fast, resourceClaimName: fast}
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 2s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: more}
      spec:
        resourceClaims: [{name: more, resourceClaimName: more}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
