about: A job that Kueue admitted moves to new nodes, and keeps its place ahead of one that waits.
lasts: 33m

holdover:
  mode: act
  clusters:
    - name: training
  groups:
    - autoScalingGroup: gpu-block
      cluster: training
      gang: true
      maxFallbackNodes: 4
      fallback:
        - onDemand: {}
  permissions:
    nodeRoles: [arn:aws:iam::123456789012:role/node]
  notify:
    slackWebhookSecret: holdover/slack

reservations:
  - name: block
    kind: capacity-block
    instanceType: p5.48xlarge
    count: 4
    endsAt: 62m                  # EC2 terminates its instances 30 minutes before this

groups:
  - name: gpu-block
    instanceType: p5.48xlarge
    reservation: block
    size: 4
    bootTime: 4m

kueue:
  clusterQueues:
    - name: gpus
      flavors:
        - {name: h100, gpus: 32}   # quota for one of the two jobs

jobs:
  - name: pretrain
    queue: gpus
    workers: 4
    gpus: 8
    grace: 3m
    shutdownTime: 90s            # each worker writes its part of a checkpoint
  - name: finetune               # it waits for the quota
    queue: gpus
    workers: 4
    gpus: 8

expect:
  podsMoved: 4
  nodesDrained: 0                # Kueue stops the pods, and none is evicted
  nodes: {on-demand p5.48xlarge: 4}
  nodeHours: ..4
  replicaMinutesLost: 0
  workloadsDown: 0
  budgetsBroken: 0
  jobMinutesStopped: ..2.5
  figures: {jobsRunning: 1, jobsFailed: 0, placesLost: 0, queuesLeftHeld: 0}
  notices:
    readiness: 1
    handover-started: 1
    job-suspended: 1
    drain-started: 1
    drain-finished: 1
    job-resumed: 1
    job-running: 1
    job-stuck: 0
    handover-finished: 1
