apiVersion: batch/v1
kind: Job
metadata: {name: batch}
spec:
  completions: 7
  parallelism: 3
  template:
    metadata: {labels: {app: batch}, annotations: {schedviz/run-time: 20s}}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: indexed}
spec:
  completions: 4
  parallelism: 2
  completionMode: Indexed
  template:
    metadata: {labels: {app: indexed}, annotations: {schedviz/run-time: 20s}}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: queue}
spec:
  parallelism: 3
  template:
    metadata: {labels: {app: queue}, annotations: {schedviz/run-time: 20s}}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: endless}
spec:
  completions: 5
  parallelism: 2
  template:
    metadata: {labels: {app: endless}}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: held}
spec:
  suspend: true
  template:
    metadata: {labels: {app: held}, annotations: {schedviz/run-time: 20s}}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: fragile}
spec:
  backoffLimit: 0
  template:
    metadata: {labels: {app: fragile}}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: jobs}
spec:
  description: >-
    Jobs run to their completions, never exceed their parallelism, wait while suspended, and
    replace a deleted pod.
  nodeGroups: [{name: worker, count: 3}]
  steps:
  - at: 10m
    patch: {kind: Job, name: held, merge: {spec: {suspend: false}}}
  - at: 10m
    scale: {kind: Job, name: endless, replicas: 9}
  - at: 20m
    scale: {kind: Job, name: endless, replicas: 1}
  - at: 30m
    delete: {kind: Pod, selector: {matchLabels: {app: endless}}}
  - at: 30m
    delete: {kind: Pod, selector: {matchLabels: {app: fragile}}}
  - at: 40m
    delete: {kind: Job, name: batch}
