apiVersion: schedviz/v1
kind: Scenario
metadata: {name: drain-worker-1}
spec:
  steps:
    - {at: 10s, drain: {name: worker-1}}
  expect:
    - drained: worker-1
    - {nothingPending: true, ignore: [shop/train]}
    - nobodyPreempted: true
