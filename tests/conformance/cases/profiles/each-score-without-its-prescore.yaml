apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- {schedulerName: tainttoleration, plugins: {preScore: {disabled: [{name: TaintToleration}]}}}
- {schedulerName: nodeaffinity, plugins: {preScore: {disabled: [{name: NodeAffinity}]}}}
- {schedulerName: noderesourcesfit, plugins: {preScore: {disabled: [{name: NodeResourcesFit}]}}}
- {schedulerName: volumebinding, plugins: {preScore: {disabled: [{name: VolumeBinding}]}}}
- {schedulerName: podtopologyspread, plugins: {preScore: {disabled: [{name: PodTopologySpread}]}}}
- {schedulerName: interpodaffinity, plugins: {preScore: {disabled: [{name: InterPodAffinity}]}}}
- {schedulerName: noderesourcesbalancedallocation, plugins: {preScore: {disabled: [{name: NodeResourcesBalancedAllocation}]}}}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: each-score-without-its-prescore}
spec:
  description: Each profile leaves out one plugin's PreScore and keeps its Score.
  until: 2s
  nodeGroups:
  - {name: small, count: 1}
  - {name: large, count: 1, template: {status: {capacity: {cpu: '64', memory: 256Gi}}}}
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: tainttoleration}
      spec:
        schedulerName: tainttoleration
        containers: [{name: main, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: nodeaffinity}
      spec:
        schedulerName: nodeaffinity
        containers: [{name: main, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: noderesourcesfit}
      spec:
        schedulerName: noderesourcesfit
        containers: [{name: main, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: volumebinding}
      spec:
        schedulerName: volumebinding
        containers: [{name: main, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: podtopologyspread}
      spec:
        schedulerName: podtopologyspread
        containers: [{name: main, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: interpodaffinity}
      spec:
        schedulerName: interpodaffinity
        containers: [{name: main, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: noderesourcesbalancedallocation}
      spec:
        schedulerName: noderesourcesbalancedallocation
        containers: [{name: main, image: app, resources: {requests: {cpu: '1'}}}]
