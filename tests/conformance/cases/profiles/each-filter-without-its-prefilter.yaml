apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- {schedulerName: nodeaffinity, plugins: {preFilter: {disabled: [{name: NodeAffinity}]}}}
- {schedulerName: nodeports, plugins: {preFilter: {disabled: [{name: NodePorts}]}}}
- {schedulerName: noderesourcesfit, plugins: {preFilter: {disabled: [{name: NodeResourcesFit}]}}}
- {schedulerName: volumerestrictions, plugins: {preFilter: {disabled: [{name: VolumeRestrictions}]}}}
- {schedulerName: nodevolumelimits, plugins: {preFilter: {disabled: [{name: NodeVolumeLimits}]}}}
- {schedulerName: volumebinding, plugins: {preFilter: {disabled: [{name: VolumeBinding}]}}}
- {schedulerName: volumezone, plugins: {preFilter: {disabled: [{name: VolumeZone}]}}}
- {schedulerName: podtopologyspread, plugins: {preFilter: {disabled: [{name: PodTopologySpread}]}}}
- {schedulerName: interpodaffinity, plugins: {preFilter: {disabled: [{name: InterPodAffinity}]}}}
- {schedulerName: dynamicresources, plugins: {preFilter: {disabled: [{name: DynamicResources}]}}}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: each-filter-without-its-prefilter}
spec:
  description: Each profile leaves out one plugin's PreFilter and keeps its Filter.
  until: 2s
  nodeGroups:
  - {name: small, count: 1}
  - {name: large, count: 1, template: {status: {capacity: {cpu: '64', memory: 256Gi}}}}
  steps:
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
      metadata: {name: nodeports}
      spec:
        schedulerName: nodeports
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
      metadata: {name: volumerestrictions}
      spec:
        schedulerName: volumerestrictions
        containers: [{name: main, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: nodevolumelimits}
      spec:
        schedulerName: nodevolumelimits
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
      metadata: {name: volumezone}
      spec:
        schedulerName: volumezone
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
      metadata: {name: dynamicresources}
      spec:
        schedulerName: dynamicresources
        containers: [{name: main, image: app, resources: {requests: {cpu: '1'}}}]
