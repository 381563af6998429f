apiVersion: v1
kind: Node
metadata: {name: only, labels: {kubernetes.io/hostname: only}}
status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}}
---
apiVersion: v1
kind: Namespace
metadata: {name: admin, labels: {resource.kubernetes.io/admin-access: 'true'}}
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
  devices: [{name: gpu-0}, {name: gpu-1}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: a}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: b, namespace: admin}
spec:
  devices:
    requests:
    - {name: gpu, exactly: {deviceClassName: gpu, adminAccess: true, allocationMode: All}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: c}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: d, namespace: admin}
spec:
  devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, adminAccess: true, count: 2}}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: e, namespace: admin}
spec:
  devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, adminAccess: true, count: 3}}]}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: admin-access}
spec:
  description: >-
    Admin access reaches devices that are in use, and holds none itself.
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
      metadata: {name: b, namespace: admin}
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
  - at: 4s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: d, namespace: admin}
      spec:
        resourceClaims: [{name: d, resourceClaimName: d}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 5s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: e, namespace: admin}
      spec:
        resourceClaims: [{name: e, resourceClaimName: e}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
