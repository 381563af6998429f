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
  - {name: gpu-0, attributes: {n: {int: 0}}}
  - {name: gpu-1, attributes: {n: {int: 1}}}
  - {name: gpu-2, attributes: {n: {int: 2}}}
  - {name: gpu-3, attributes: {n: {int: 3}}}
  - {name: gpu-4, attributes: {n: {int: 4}}}
  - {name: gpu-5, attributes: {n: {int: 5}}}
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
        selectors:
        - cel:
            expression: device.attributes["gpu.example.com"].n == 1 || device.attributes["gpu.example.com"].n
              == 3
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: b}
spec:
  devices:
    requests:
    - name: gpu
      firstAvailable:
      - name: low
        deviceClassName: gpu
        selectors: [{cel: {expression: 'device.attributes["gpu.example.com"].n < 2'}}]
        allocationMode: All
      - name: zero
        deviceClassName: gpu
        selectors: [{cel: {expression: 'device.attributes["gpu.example.com"].n == 0'}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: c}
spec:
  devices:
    requests:
    - {name: any, exactly: {deviceClassName: gpu}}
    - name: rest
      exactly:
        deviceClassName: gpu
        selectors:
        - cel:
            expression: device.attributes["gpu.example.com"].n == 2 || device.attributes["gpu.example.com"].n
              == 3
        allocationMode: All
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: d}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, count: 2}}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: e}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: all-that-fails-halfway}
spec:
  description: >-
    A first choice of All meets a device in use after picking a free one, and the next choice wants
    that free one.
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
  - at: 4s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: d}
      spec:
        resourceClaims: [{name: d, resourceClaimName: d}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 5s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: e}
      spec:
        resourceClaims: [{name: e, resourceClaimName: e}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
