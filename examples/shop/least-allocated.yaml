apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - pluginConfig:
      - name: NodeResourcesFit
        args: {scoringStrategy: {type: LeastAllocated}}
    # Spreading each Deployment over nodes and zones would outweigh either strategy.
    plugins:
      score: {disabled: [{name: PodTopologySpread}]}
