apiVersion: v1
kind: Node
metadata: {name: small, labels: {size: '4'}}
status: {allocatable: {cpu: '4', memory: 16Gi, pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {name: large, labels: {size: '32'}}
status: {allocatable: {cpu: '4', memory: 16Gi, pods: '110'}}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: preferred-affinity-with-bad-values}
spec:
  description: >-
    The API server takes any value in a preferred term, and PreScore then fails on it.
  until: 3s
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: quantity}
      spec:
        containers: [{name: c, image: app}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 10
              preference:
                matchExpressions:
                - {key: size, operator: Gt, values: ['16Gi']}
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: negative}
      spec:
        containers: [{name: c, image: app}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 10
              preference:
                matchExpressions:
                - {key: size, operator: Gt, values: ['-1']}
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: too-large}
      spec:
        containers: [{name: c, image: app}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 10
              preference:
                matchExpressions:
                - {key: size, operator: Lt, values: ['9223372036854775808']}
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: second-value}
      spec:
        containers: [{name: c, image: app}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 10
              preference:
                matchExpressions:
                - {key: size, operator: In, values: ['4', 'a b']}
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: too-long}
      spec:
        containers: [{name: c, image: app}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 10
              preference:
                matchExpressions:
                - {key: size, operator: NotIn, values: ['xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx']}
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: long-and-odd}
      spec:
        containers: [{name: c, image: app}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 10
              preference:
                matchExpressions:
                - {key: size, operator: NotIn, values: ['xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx!']}
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: two-in-one-value}
      spec:
        containers: [{name: c, image: app}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 10
              preference:
                matchExpressions:
                - {key: size, operator: Gt, values: ['1 0']}
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: several}
      spec:
        containers: [{name: c, image: app}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 10
              preference:
                matchExpressions:
                - {key: size, operator: Gt, values: ['7.5']}
                - {key: size, operator: In, values: ['4']}
                - {key: size, operator: Lt, values: ['']}
            - weight: 10
              preference:
                matchExpressions:
                - {key: size, operator: Gt, values: ['1']}
            - weight: 10
              preference:
                matchExpressions:
                - {key: size, operator: In, values: ['é"', 'a/b']}
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: never-scored}
      spec:
        containers: [{name: c, image: app}]
        nodeSelector: {size: '4'}
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 10
              preference:
                matchExpressions:
                - {key: size, operator: Gt, values: ['16Gi']}
