# Why did this pod wait five minutes for a free node?
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: missed-wake-up}
spec:
  description: >-
    The pod that keeps `api` away is deleted at 0:20, but kube-scheduler's hint skips that event, so
    it sleeps until the five-minute flush. The Findings tab names the moment it would have fitted.
  nodeGroups: [{name: worker, count: 1}]
  steps:
    - at: 20s
      delete: {kind: Pod, name: benchmark, gracePeriodSeconds: 0}
---
apiVersion: v1
kind: Pod
metadata: {name: benchmark, labels: {app: benchmark}}
spec:
  nodeName: worker-0
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector: {matchLabels: {app: api}}
  containers: [{name: main, image: benchmark, resources: {requests: {cpu: 2}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: api, labels: {app: api}}
spec:
  containers: [{name: main, image: api, resources: {requests: {cpu: 1}}}]
