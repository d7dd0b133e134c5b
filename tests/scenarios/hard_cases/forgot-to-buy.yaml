about: No block follows, and the on-demand fallback turns out not to exist.
lasts: 35m
holdover:
  mode: act
  clusters: [{name: ml}]
  groups:
    - autoScalingGroup: gpu
      cluster: ml
      maxFallbackNodes: 2
      fallback: [{reservation: {tags: {team: ml}}}, {onDemand: {}}]
  permissions: {nodeRoles: ["arn:aws:iam::123456789012:role/node"]}
reservations:
  - {name: this, kind: capacity-block, instanceType: p5.48xlarge, count: 2, endsAt: 90m}
groups:
  - {name: gpu, instanceType: p5.48xlarge, reservation: this, size: 2, bootTime: 6m}
workloads:
  - {name: vllm, replicas: 4, gpus: 4, startTime: 8m}
happenings:
  - {at: 0s, limitCapacity: {market: on-demand, instanceType: p5.48xlarge}}
