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
  devices: [{name: gpu-0}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: both, namespace: admin}
spec:
  devices:
    requests:
    - {name: use, exactly: {deviceClassName: gpu}}
    - {name: watch, exactly: {deviceClassName: gpu, adminAccess: true}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: use, namespace: admin}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: watch, namespace: admin}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, adminAccess: true}}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: use-2, namespace: admin}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: watch-2, namespace: admin}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, adminAccess: true}}]}}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: admin-access-within-one-pod}
spec:
  description: >-
    Within one pod, a claim with admin access may have the device that another claim takes, but two
    requests of one claim may not.
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: one-claim, namespace: admin}
      spec:
        resourceClaims: [{name: both, resourceClaimName: both}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 2s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: watch-first, namespace: admin}
      spec:
        resourceClaims:
        - {name: watch-2, resourceClaimName: watch-2}
        - {name: use-2, resourceClaimName: use-2}
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - {at: 3s, delete: {kind: Pod, name: watch-first, namespace: admin, gracePeriodSeconds: 0}}
  - at: 5s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: two-claims, namespace: admin}
      spec:
        resourceClaims:
        - {name: use, resourceClaimName: use}
        - {name: watch, resourceClaimName: watch}
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
