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
metadata: {name: next}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: template-arrives-late}
spec:
  description: >-
    A pod waits at its gate for its template, and the device of its generated claim goes to the next
    pod when it finishes.
  steps:
  - at: 1s
    create:
      apiVersion: resource.k8s.io/v1
      kind: ResourceClaimTemplate
      metadata: {name: one-gpu}
      spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}
  - at: 2s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: job}
      spec:
        resourceClaims: [{name: one-gpu, resourceClaimTemplateName: one-gpu}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 3s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: next}
      spec:
        resourceClaims: [{name: next, resourceClaimName: next}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 4s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: orphan}
      spec:
        resourceClaims: [{name: absent, resourceClaimTemplateName: absent}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - {at: 5s, patch: {kind: Pod, name: job, merge: {status: {phase: Succeeded}}}}
