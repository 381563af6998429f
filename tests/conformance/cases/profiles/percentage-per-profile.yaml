apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
parallelism: 1
percentageOfNodesToScore: 70
profiles:
- schedulerName: default-scheduler
- schedulerName: adaptive
  percentageOfNodesToScore: 0
- schedulerName: first-fit
  plugins: {score: {disabled: [{name: '*'}]}}
- schedulerName: thorough
  percentageOfNodesToScore: 100
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: percentage-per-profile}
spec:
  description: >-
    Four profiles sample one cluster differently and share the start index. A profile's 0 means
    adaptive, not inherit, and a profile without Score plugins takes the first node that fits.
  nodeGroups:
  - name: small
    count: 156
    cycleLabels: {topology.kubernetes.io/zone: [a, b, c]}
  - name: large
    count: 4
    template: {status: {capacity: {cpu: '64', memory: 256Gi}}}
    cycleLabels: {topology.kubernetes.io/zone: [a, b], rank: ['0', '1', '2', '3']}
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: pod-1}
      spec:
        schedulerName: first-fit
        containers: [{name: main, image: web, resources: {requests: {cpu: '1'}}}]
  - at: 2s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: pod-2}
      spec:
        schedulerName: thorough
        containers: [{name: main, image: web, resources: {requests: {cpu: '1'}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 50, preference: {matchFields: [{key: metadata.name, operator: In, values: [large-0]}]}}
            - {weight: 30, preference: {matchFields: [{key: metadata.name, operator: In, values: [small-20]}]}}
            - {weight: 20, preference: {matchFields: [{key: metadata.name, operator: In, values: [small-70]}]}}
  - at: 3s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: pod-3}
      spec:
        schedulerName: first-fit
        containers: [{name: main, image: web, resources: {requests: {cpu: '1'}}}]
  - at: 4s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: pod-4}
      spec:
        schedulerName: default-scheduler
        containers: [{name: main, image: web, resources: {requests: {cpu: '1'}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 50, preference: {matchFields: [{key: metadata.name, operator: In, values: [large-1]}]}}
            - {weight: 30, preference: {matchFields: [{key: metadata.name, operator: In, values: [small-21]}]}}
            - {weight: 20, preference: {matchFields: [{key: metadata.name, operator: In, values: [small-71]}]}}
  - at: 5s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: pod-5}
      spec:
        schedulerName: first-fit
        containers: [{name: main, image: web, resources: {requests: {cpu: '1'}}}]
  - at: 6s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: pod-6}
      spec:
        schedulerName: first-fit
        containers: [{name: main, image: web, resources: {requests: {cpu: '1'}}}]
  - at: 7s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: pod-7}
      spec:
        schedulerName: adaptive
        containers: [{name: main, image: web, resources: {requests: {cpu: '1'}}}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 50, preference: {matchFields: [{key: metadata.name, operator: In, values: [large-2]}]}}
            - {weight: 30, preference: {matchFields: [{key: metadata.name, operator: In, values: [small-22]}]}}
            - {weight: 20, preference: {matchFields: [{key: metadata.name, operator: In, values: [small-72]}]}}
