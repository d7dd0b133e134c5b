lasts: 24m

holdover:
  mode: act
  clusters: [{name: training}]
  groups:
    - autoScalingGroup: gpu-block
      cluster: training
      gang: true
      launchTime: 8m
      maxFallbackNodes: 4
      fallback: [{onDemand: {}}]
  permissions: {nodeRoles: ["arn:aws:iam::123456789012:role/node"]}

reservations:
  - {name: block, kind: capacity-block, instanceType: p5.48xlarge, count: 2, endsAt: 49m}
groups:
  - {name: gpu-block, instanceType: p5.48xlarge, reservation: block, size: 2, maxSize: 4, bootTime: 1m}
kueue:
  clusterQueues: [{name: gpus, flavors: [{name: h100, gpus: 16}]}]
jobs:
  - {name: pretrain, queue: gpus, workers: 2, gpus: 8, grace: 1m, shutdownTime: 20s}
  - {name: finetune, queue: gpus, workers: 2, gpus: 8}

expect:
  podsMoved: 2
  nodes: {on-demand p5.48xlarge: 2}
  figures: {jobsRunning: 1, jobsFailed: 0, placesLost: 0, queuesLeftHeld: 0}
  notices:
    job-suspended: 1..
    job-resumed: 1..
    job-running: 1..
    job-stuck: 0
    handover-started: 1..
    drain-started: 1..
    drain-finished: 1..
    handover-finished: 1..
