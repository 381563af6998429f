apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- pluginConfig:
  - name: PodTopologySpread
    args:
      defaultingType: List
      defaultConstraints:
      - {maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [version]}
---
apiVersion: v1
kind: Node
metadata: {name: large, labels: {rack: r1}}
status: {allocatable: {cpu: '16', memory: 8Gi, pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {name: small, labels: {rack: r2}}
status: {allocatable: {cpu: '2', memory: 8Gi, pods: '110'}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Pod
metadata: {name: old, labels: {app: web, version: v1}}
spec:
  nodeName: large
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: new, labels: {app: web, version: v2}}
spec:
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: default-constraints-ignore-match-label-keys}
spec:
  description: >-
    A default constraint counts every pod of the Service, whatever its matchLabelKeys.
