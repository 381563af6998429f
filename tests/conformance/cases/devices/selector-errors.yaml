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
kind: DeviceClass
metadata: {name: broken}
spec: {selectors: [{cel: {expression: 'device.attributes["gpu.example.com"].absent == 1'}}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: gpus}
spec:
  driver: gpu.example.com
  nodeName: only
  pool: {name: only, generation: 1, resourceSliceCount: 1}
  devices:
  - name: gpu-0
    attributes: {model: {string: Tesla}, cores: {int: 64}}
    capacity: {memory: {value: 40Gi}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: class}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: broken}}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: wrong-type}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - {cel: {expression: 'true'}}
        - {cel: {expression: 'device.attributes["gpu.example.com"].model > 3'}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: unknown-domain}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - {cel: {expression: 'true'}}
        - {cel: {expression: 'device.attributes["other.example.com"].x == 1'}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: divide}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - {cel: {expression: 'true'}}
        - {cel: {expression: '1 / (device.attributes["gpu.example.com"].cores - 64) == 1'}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: bad-quantity}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - {cel: {expression: 'true'}}
        - {cel: {expression: 'quantity(device.attributes["gpu.example.com"].model).isInteger()'}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: bad-version}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - {cel: {expression: 'true'}}
        - {cel: {expression: 'semver(device.attributes["gpu.example.com"].model).major() == 1'}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: index}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - {cel: {expression: 'true'}}
        - {cel: {expression: '[1][device.attributes["gpu.example.com"].cores] == 1'}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: not-a-bool}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - {cel: {expression: 'true'}}
        - {cel: {expression: 'device.attributes["gpu.example.com"].cores'}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: no-capacity}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - {cel: {expression: 'true'}}
        - {cel: {expression: 'device.capacity["gpu.example.com"].speed.isInteger()'}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: convert}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - {cel: {expression: 'true'}}
        - {cel: {expression: 'int(device.attributes["gpu.example.com"].model) == 1'}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: overflow}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - {cel: {expression: 'true'}}
        - cel:
            expression: device.attributes["gpu.example.com"].cores * 9223372036854775807 > 0
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: selector-errors}
spec:
  description: >-
    Each selector fails in its own way, and makes the attempt an Error.
  until: 2s
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: wrong-type}
      spec:
        resourceClaims: [{name: wrong-type, resourceClaimName: wrong-type}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: unknown-domain}
      spec:
        resourceClaims: [{name: unknown-domain, resourceClaimName: unknown-domain}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: divide}
      spec:
        resourceClaims: [{name: divide, resourceClaimName: divide}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: bad-quantity}
      spec:
        resourceClaims: [{name: bad-quantity, resourceClaimName: bad-quantity}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: bad-version}
      spec:
        resourceClaims: [{name: bad-version, resourceClaimName: bad-version}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: index}
      spec:
        resourceClaims: [{name: index, resourceClaimName: index}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: not-a-bool}
      spec:
        resourceClaims: [{name: not-a-bool, resourceClaimName: not-a-bool}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: no-capacity}
      spec:
        resourceClaims: [{name: no-capacity, resourceClaimName: no-capacity}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: convert}
      spec:
        resourceClaims: [{name: convert, resourceClaimName: convert}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: overflow}
      spec:
        resourceClaims: [{name: overflow, resourceClaimName: overflow}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: class}
      spec:
        resourceClaims: [{name: class, resourceClaimName: class}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
