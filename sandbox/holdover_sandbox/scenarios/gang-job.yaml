about: A training job that may lose no worker is suspended, and resumed on eight new nodes.
lasts: 33m

holdover:
  mode: act
  clusters:
    - name: training
  groups:
    - autoScalingGroup: gpu-block
      cluster: training
      gang: true
      maxFallbackNodes: 8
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
    count: 8
    endsAt: 62m                  # EC2 terminates its instances 30 minutes before this

groups:
  - name: gpu-block
    instanceType: p5.48xlarge
    reservation: block
    size: 8
    bootTime: 4m

jobs:                            # indexed, with backoffLimit: 0
  - name: pretrain
    workers: 8
    gpus: 8
    grace: 3m
    shutdownTime: 90s            # each worker writes its part of a checkpoint

expect:
  podsMoved: 8
  nodesDrained: 0                # the Job stops its own pods, and none is evicted
  nodes: {on-demand p5.48xlarge: 8}
  nodeHours: ..8
  replicaMinutesLost: 0
  workloadsDown: 0
  budgetsBroken: 0
  jobMinutesStopped: ..2.5
  figures: {jobsRunning: 1, jobsFailed: 0}
  notices:
    readiness: 1
    handover-started: 1
    job-suspended: 1
    drain-started: 1
    drain-finished: 1
    job-resumed: 1
    job-running: 1
    handover-finished: 1
