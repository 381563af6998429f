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
  - {name: gpu-0, attributes: {numa: {int: 0}}}
  - {name: gpu-1, attributes: {numa: {int: 1}}}
  - {name: gpu-2, attributes: {numa: {int: 2}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: a}
spec:
  devices:
    requests:
    - name: gpu
      firstAvailable:
      - {name: aligned, deviceClassName: gpu, count: 3}
      - {name: loose, deviceClassName: gpu, count: 2}
    constraints: [{requests: [gpu/aligned], matchAttribute: gpu.example.com/numa}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: b}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: c}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: constraint-on-a-subrequest}
spec:
  description: >-
    A constraint that names one subrequest leaves the other free.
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
      apiVersion: v1
      kind: Pod
      metadata: {name: c}
      spec:
        resourceClaims: [{name: c, resourceClaimName: c}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
