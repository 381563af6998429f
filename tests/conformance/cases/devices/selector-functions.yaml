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
  - name: gpu-0
    attributes:
      model: {string: Tesla-A100}
      cores: {int: 64}
      firmware: {version: 1.10.0-rc.1}
      address: {string: 10.1.2.3}
    capacity: {memory: {value: 40Gi}}
  - name: gpu-1
    attributes:
      model: {string: Tesla-A100}
      cores: {int: 64}
      firmware: {version: 1.10.0-rc.1}
      address: {string: 10.1.2.3}
    capacity: {memory: {value: 40Gi}}
  - name: gpu-2
    attributes:
      model: {string: Tesla-A100}
      cores: {int: 64}
      firmware: {version: 1.10.0-rc.1}
      address: {string: 10.1.2.3}
    capacity: {memory: {value: 40Gi}}
  - name: gpu-3
    attributes:
      model: {string: Tesla-A100}
      cores: {int: 64}
      firmware: {version: 1.10.0-rc.1}
      address: {string: 10.1.2.3}
    capacity: {memory: {value: 40Gi}}
  - name: gpu-4
    attributes:
      model: {string: Tesla-A100}
      cores: {int: 64}
      firmware: {version: 1.10.0-rc.1}
      address: {string: 10.1.2.3}
    capacity: {memory: {value: 40Gi}}
  - name: gpu-5
    attributes:
      model: {string: Tesla-A100}
      cores: {int: 64}
      firmware: {version: 1.10.0-rc.1}
      address: {string: 10.1.2.3}
    capacity: {memory: {value: 40Gi}}
  - name: gpu-6
    attributes:
      model: {string: Tesla-A100}
      cores: {int: 64}
      firmware: {version: 1.10.0-rc.1}
      address: {string: 10.1.2.3}
    capacity: {memory: {value: 40Gi}}
  - name: gpu-7
    attributes:
      model: {string: Tesla-A100}
      cores: {int: 64}
      firmware: {version: 1.10.0-rc.1}
      address: {string: 10.1.2.3}
    capacity: {memory: {value: 40Gi}}
  - name: gpu-8
    attributes:
      model: {string: Tesla-A100}
      cores: {int: 64}
      firmware: {version: 1.10.0-rc.1}
      address: {string: 10.1.2.3}
    capacity: {memory: {value: 40Gi}}
  - name: gpu-9
    attributes:
      model: {string: Tesla-A100}
      cores: {int: 64}
      firmware: {version: 1.10.0-rc.1}
      address: {string: 10.1.2.3}
    capacity: {memory: {value: 40Gi}}
  - name: gpu-10
    attributes:
      model: {string: Tesla-A100}
      cores: {int: 64}
      firmware: {version: 1.10.0-rc.1}
      address: {string: 10.1.2.3}
    capacity: {memory: {value: 40Gi}}
  - name: gpu-11
    attributes:
      model: {string: Tesla-A100}
      cores: {int: 64}
      firmware: {version: 1.10.0-rc.1}
      address: {string: 10.1.2.3}
    capacity: {memory: {value: 40Gi}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: p0}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - cel:
            expression: cel.bind(g, device.attributes["gpu.example.com"], g.cores > 32 && g.model.lowerAscii().contains("a100"))
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: p1}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - cel:
            expression: device.attributes["gpu.example.com"].?colour.orValue("none") == "none" &&
              !has(device.attributes["other.example.com"].x)
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: p2}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - cel:
            expression: '"other.example.com" in device.attributes && device.attributes["other.example.com"].x
              == 1'
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: p3}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - cel:
            expression: device.attributes["gpu.example.com"].model.find("[0-9]+") == "100" && device.attributes["gpu.example.com"].model.split("-").size()
              == 2 && device.attributes["gpu.example.com"].model.matches("^Tesla")
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: p4}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - cel:
            expression: device.capacity["gpu.example.com"].memory == quantity("40960Mi") && device.capacity["gpu.example.com"].memory.sub(quantity("39Gi")).asInteger()
              == 1073741824
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: p5}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - cel:
            expression: device.attributes["gpu.example.com"].firmware.isLessThan(semver("1.10.0"))
              && device.attributes["gpu.example.com"].firmware.minor() == 10
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: p6}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - cel:
            expression: cidr("10.0.0.0/8").containsIP(device.attributes["gpu.example.com"].address)
              && ip(device.attributes["gpu.example.com"].address).family() == 4
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: p7}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - cel:
            expression: sets.contains([32, 64], [device.attributes["gpu.example.com"].cores]) && [1,
              2, 3].sum() == 6 && [3, 1].min() == 1 && [1, 2].isSorted()
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: p8}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors:
        - cel:
            expression: device.attributes["gpu.example.com"].exists(k, v, k == "cores") && url("https://example.com:80/a?b=c").getHostname()
              == "example.com"
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: p9}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu
        selectors: [{cel: {expression: 'device.attributes["gpu.example.com"].cores == "64"'}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: selector-functions}
spec:
  description: >-
    Selectors use bind, optional values, guards, strings, lists, sets, regular expressions, quantities,
    versions and addresses.
  until: 5s
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: p0}
      spec:
        resourceClaims: [{name: p0, resourceClaimName: p0}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: p1}
      spec:
        resourceClaims: [{name: p1, resourceClaimName: p1}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: p2}
      spec:
        resourceClaims: [{name: p2, resourceClaimName: p2}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 2s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: p3}
      spec:
        resourceClaims: [{name: p3, resourceClaimName: p3}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 2s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: p4}
      spec:
        resourceClaims: [{name: p4, resourceClaimName: p4}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 2s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: p5}
      spec:
        resourceClaims: [{name: p5, resourceClaimName: p5}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 3s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: p6}
      spec:
        resourceClaims: [{name: p6, resourceClaimName: p6}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 3s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: p7}
      spec:
        resourceClaims: [{name: p7, resourceClaimName: p7}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 3s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: p8}
      spec:
        resourceClaims: [{name: p8, resourceClaimName: p8}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
  - at: 4s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: p9}
      spec:
        resourceClaims: [{name: p9, resourceClaimName: p9}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
