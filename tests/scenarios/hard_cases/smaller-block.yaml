about: The next block holds one of two jobs, and there is no on-demand capacity for both.
lasts: 32m
holdover:
  mode: act
  clusters: [{name: ml}]
  groups:
    - autoScalingGroup: gpu
      cluster: ml
      gang: true
      maxFallbackNodes: 4
      fallback: [{reservation: {tags: {team: ml}}}, {onDemand: {}}]
  permissions: {nodeRoles: ["arn:aws:iam::123456789012:role/node"]}
reservations:
  - {name: this, kind: capacity-block, instanceType: p5.48xlarge, count: 4, endsAt: 61m}
  - {name: next, kind: capacity-block, instanceType: p5.48xlarge, count: 2, endsAt: 170h, tags: {team: ml}}
groups:
  - {name: gpu, instanceType: p5.48xlarge, reservation: this, size: 4, bootTime: 6m}
jobs:
  - {name: finetune-a, workers: 2, gpus: 8, grace: 3m, shutdownTime: 90s}
  - {name: finetune-b, workers: 2, gpus: 8, grace: 3m, shutdownTime: 90s}
happenings:
  - {at: 0s, limitCapacity: {market: on-demand, instanceType: p5.48xlarge}}
expect:
  nodes: {capacity-block p5.48xlarge: 2}
  figures: {jobsRunning: 1, jobsFailed: 0}
