about: A gang loses one Spot node, and keeps its three idle ones until a fourth can be had.
lasts: 24m

holdover:
  mode: act
  clusters:
    - name: training
  groups:
    - autoScalingGroup: gpu-spot
      cluster: training
      gang: true
      maxFallbackNodes: 2
      fallback:
        - onDemand: {}
  permissions:
    nodeRoles: [arn:aws:iam::123456789012:role/node]
  notify:
    slackWebhookSecret: holdover/slack

groups:
  - name: gpu-spot
    instanceType: p5.48xlarge
    market: spot
    size: 4
    maxSize: 6
    bootTime: 3m

clusterAutoscaler: {}            # it removes a node that has been empty for ten minutes

jobs:
  - name: pretrain
    workers: 4
    gpus: 8
    grace: 90s
    shutdownTime: 60s

happenings:
  - at: 1m
    limitCapacity: {market: spot, instanceType: p5.48xlarge}
  - at: 1m
    limitCapacity: {market: on-demand, instanceType: p5.48xlarge}
  - at: 2m
    interruptSpot: {group: gpu-spot}
  - at: 15m
    endShortage: {market: on-demand, instanceType: p5.48xlarge}

expect:
  podsMoved: 4
  nodes: {spot p5.48xlarge: 3, on-demand p5.48xlarge: 1}
  nodeHours: ..1.5
  healthyNodesRemoved: 0
  replicaMinutesLost: 0
  workloadsDown: 0
  budgetsBroken: 0
  jobMinutesStopped: ..19
  figures: {jobsRunning: 1, jobsFailed: 0}
  notices:
    job-suspended: 1
    drain-started: 1
    drain-finished: 1
    handover-started: 1..2
    ladder-exhausted: 1
    handover-finished: 1
    job-resumed: 1
    job-running: 1
    job-stuck: 0
