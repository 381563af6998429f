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
  - {name: big-0, attributes: {size: {string: big}}}
  - {name: small-0, attributes: {size: {string: small}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: a}
spec:
  devices:
    requests:
    - name: one
      firstAvailable:
      - name: big
        deviceClassName: gpu
        selectors: [{cel: {expression: 'device.attributes["gpu.example.com"].size == "big"'}}]
      - name: small
        deviceClassName: gpu
        selectors: [{cel: {expression: 'device.attributes["gpu.example.com"].size == "small"'}}]
    - name: two
      exactly:
        deviceClassName: gpu
        selectors: [{cel: {expression: 'device.attributes["gpu.example.com"].size == "big"'}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: b}
spec:
  devices:
    requests:
    - name: gpu
      firstAvailable:
      - {name: known, deviceClassName: gpu}
      - {name: unknown, deviceClassName: absent}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: first-available-backtracks}
spec:
  description: >-
    The preferred alternative would starve a later request, so the second is taken. A missing class
    in any alternative is refused.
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
