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
  - {name: small-0, attributes: {size: {string: small}}}
  - {name: big-0, attributes: {size: {string: big}}}
  - {name: small-1, attributes: {size: {string: small}}}
  - {name: small-2, attributes: {size: {string: small}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: a}
spec:
  devices:
    requests:
    - name: gpu
      firstAvailable:
      - name: big
        deviceClassName: gpu
        selectors: [{cel: {expression: 'device.attributes["gpu.example.com"].size == "big"'}}]
      - name: small
        deviceClassName: gpu
        selectors: [{cel: {expression: 'device.attributes["gpu.example.com"].size == "small"'}}]
        count: 2
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: b}
spec:
  devices:
    requests:
    - name: gpu
      firstAvailable:
      - name: big
        deviceClassName: gpu
        selectors: [{cel: {expression: 'device.attributes["gpu.example.com"].size == "big"'}}]
      - name: small
        deviceClassName: gpu
        selectors: [{cel: {expression: 'device.attributes["gpu.example.com"].size == "small"'}}]
        count: 2
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: c}
spec:
  devices:
    requests:
    - name: gpu
      firstAvailable:
      - name: big
        deviceClassName: gpu
        selectors: [{cel: {expression: 'device.attributes["gpu.example.com"].size == "big"'}}]
      - name: small
        deviceClassName: gpu
        selectors: [{cel: {expression: 'device.attributes["gpu.example.com"].size == "small"'}}]
        count: 2
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: d}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: first-available}
spec:
  description: >-
    Each pod takes the best alternative that is left: one big device, then two small ones, then none.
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
