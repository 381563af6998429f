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
  - {name: gpu-0}
  - {name: gpu-1}
  - {name: gpu-2}
  - {name: gpu-3}
  - {name: gpu-4}
  - {name: gpu-5}
  - {name: gpu-6}
  - {name: gpu-7}
  - {name: gpu-8}
  - {name: gpu-9}
  - {name: gpu-10}
  - {name: gpu-11}
  - {name: gpu-12}
  - {name: gpu-13}
  - {name: gpu-14}
  - {name: gpu-15}
  - {name: gpu-16}
  - {name: gpu-17}
  - {name: gpu-18}
  - {name: gpu-19}
  - {name: gpu-20}
  - {name: gpu-21}
  - {name: gpu-22}
  - {name: gpu-23}
  - {name: gpu-24}
  - {name: gpu-25}
  - {name: gpu-26}
  - {name: gpu-27}
  - {name: gpu-28}
  - {name: gpu-29}
  - {name: gpu-30}
  - {name: gpu-31}
  - {name: gpu-32}
  - {name: gpu-33}
  - {name: gpu-34}
  - {name: gpu-35}
  - {name: gpu-36}
  - {name: gpu-37}
  - {name: gpu-38}
  - {name: gpu-39}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: all}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, allocationMode: All}}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: sum}
spec:
  devices:
    requests:
    - {name: one, exactly: {deviceClassName: gpu, count: 20}}
    - {name: two, exactly: {deviceClassName: gpu, count: 20}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: fallback}
spec:
  devices:
    requests:
    - name: gpu
      firstAvailable:
      - {name: many, deviceClassName: gpu, allocationMode: All}
      - {name: few, deviceClassName: gpu, count: 2}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: too-many-devices}
spec:
  description: >-
    A claim may hold 32 devices at most, however it asks for them.
  until: 2s
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: all}
      spec:
        resourceClaims: [{name: all, resourceClaimName: all}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: sum}
      spec:
        resourceClaims: [{name: sum, resourceClaimName: sum}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: fallback}
      spec:
        resourceClaims: [{name: fallback, resourceClaimName: fallback}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
