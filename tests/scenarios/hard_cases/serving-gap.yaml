about: A model server is on the first of two blocks that are back to back.
lasts: 125m
holdover:
  mode: act
  clusters: [{name: ml}]
  groups:
    - autoScalingGroup: gpu
      cluster: ml
      drainTime: 20m
      maxFallbackNodes: 2
      fallback: [{reservation: {tags: {team: ml}}}, {onDemand: {}}]
  permissions: {nodeRoles: ["arn:aws:iam::123456789012:role/node"]}
reservations:
  - {name: this, kind: capacity-block, instanceType: p5.48xlarge, count: 2, endsAt: 75m}
  - {name: next, kind: capacity-block, instanceType: p5.48xlarge, count: 2, endsAt: 170h, startsAt: 75m, tags: {team: ml}}
groups:
  - {name: gpu, instanceType: p5.48xlarge, reservation: this, size: 2, bootTime: 6m}
workloads:
  - {name: vllm, replicas: 4, gpus: 4, startTime: 8m, grace: 2m, shutdownTime: 60s, budget: {maxUnavailable: 1}}
