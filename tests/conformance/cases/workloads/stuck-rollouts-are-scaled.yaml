apiVersion: apps/v1
kind: Deployment
metadata: {name: app-0}
spec:
  replicas: 7
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {app: app-0}}
  template:
    metadata: {labels: {app: app-0}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 10m}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-1}
spec:
  replicas: 8
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  selector: {matchLabels: {app: app-1}}
  template:
    metadata: {labels: {app: app-1}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 10m}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-2}
spec:
  replicas: 11
  strategy: {rollingUpdate: {maxSurge: 30%, maxUnavailable: 10%}}
  selector: {matchLabels: {app: app-2}}
  template:
    metadata: {labels: {app: app-2}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 10m}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-3}
spec:
  replicas: 3
  strategy: {rollingUpdate: {maxSurge: 100%, maxUnavailable: 50%}}
  selector: {matchLabels: {app: app-3}}
  template:
    metadata: {labels: {app: app-3}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 10m}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-4}
spec:
  replicas: 10
  strategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 2}}
  selector: {matchLabels: {app: app-4}}
  template:
    metadata: {labels: {app: app-4}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 10m}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-5}
spec:
  replicas: 6
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 100%}}
  selector: {matchLabels: {app: app-5}}
  template:
    metadata: {labels: {app: app-5}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 10m}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: stuck-rollouts-are-scaled}
spec:
  description: >-
    Under six pairs of limits, a rollout that cannot be scheduled is scaled, overtaken by a second
    such rollout, scaled twice more across three ReplicaSets, and mended.
  nodeGroups: [{name: worker, count: 3}]
  steps:
  - at: 10m
    rollout: {kind: Deployment, name: app-0, images: {main: v2}, template: {spec: {nodeSelector: {pool: missing}}}}
  - at: 10m
    rollout: {kind: Deployment, name: app-1, images: {main: v2}, template: {spec: {nodeSelector: {pool: missing}}}}
  - at: 10m
    rollout: {kind: Deployment, name: app-2, images: {main: v2}, template: {spec: {nodeSelector: {pool: missing}}}}
  - at: 10m
    rollout: {kind: Deployment, name: app-3, images: {main: v2}, template: {spec: {nodeSelector: {pool: missing}}}}
  - at: 10m
    rollout: {kind: Deployment, name: app-4, images: {main: v2}, template: {spec: {nodeSelector: {pool: missing}}}}
  - at: 10m
    rollout: {kind: Deployment, name: app-5, images: {main: v2}, template: {spec: {nodeSelector: {pool: missing}}}}
  - at: 20m
    scale: {kind: Deployment, name: app-0, replicas: 17}
  - at: 20m
    scale: {kind: Deployment, name: app-1, replicas: 12}
  - at: 20m
    scale: {kind: Deployment, name: app-2, replicas: 13}
  - at: 20m
    scale: {kind: Deployment, name: app-3, replicas: 12}
  - at: 20m
    scale: {kind: Deployment, name: app-4, replicas: 14}
  - at: 20m
    scale: {kind: Deployment, name: app-5, replicas: 15}
  - at: 30m
    rollout: {kind: Deployment, name: app-0, images: {main: v3}}
  - at: 30m
    rollout: {kind: Deployment, name: app-1, images: {main: v3}}
  - at: 30m
    rollout: {kind: Deployment, name: app-2, images: {main: v3}}
  - at: 30m
    rollout: {kind: Deployment, name: app-3, images: {main: v3}}
  - at: 30m
    rollout: {kind: Deployment, name: app-4, images: {main: v3}}
  - at: 30m
    rollout: {kind: Deployment, name: app-5, images: {main: v3}}
  - at: 40m
    scale: {kind: Deployment, name: app-0, replicas: 19}
  - at: 40m
    scale: {kind: Deployment, name: app-1, replicas: 21}
  - at: 40m
    scale: {kind: Deployment, name: app-2, replicas: 22}
  - at: 40m
    scale: {kind: Deployment, name: app-3, replicas: 18}
  - at: 40m
    scale: {kind: Deployment, name: app-4, replicas: 22}
  - at: 40m
    scale: {kind: Deployment, name: app-5, replicas: 19}
  - at: 50m
    scale: {kind: Deployment, name: app-0, replicas: 2}
  - at: 50m
    scale: {kind: Deployment, name: app-1, replicas: 5}
  - at: 50m
    scale: {kind: Deployment, name: app-2, replicas: 8}
  - at: 50m
    scale: {kind: Deployment, name: app-3, replicas: 6}
  - at: 50m
    scale: {kind: Deployment, name: app-4, replicas: 4}
  - at: 50m
    scale: {kind: Deployment, name: app-5, replicas: 8}
  - at: 60m
    rollout: {kind: Deployment, name: app-0, images: {main: v4}, template: {spec: {nodeSelector: null}}}
  - at: 60m
    rollout: {kind: Deployment, name: app-1, images: {main: v4}, template: {spec: {nodeSelector: null}}}
  - at: 60m
    rollout: {kind: Deployment, name: app-2, images: {main: v4}, template: {spec: {nodeSelector: null}}}
  - at: 60m
    rollout: {kind: Deployment, name: app-3, images: {main: v4}, template: {spec: {nodeSelector: null}}}
  - at: 60m
    rollout: {kind: Deployment, name: app-4, images: {main: v4}, template: {spec: {nodeSelector: null}}}
  - at: 60m
    rollout: {kind: Deployment, name: app-5, images: {main: v4}, template: {spec: {nodeSelector: null}}}
