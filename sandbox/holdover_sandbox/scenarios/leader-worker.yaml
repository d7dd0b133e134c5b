about: A model that spans two nodes has three replicas, which leave a block one at a time.
lasts: 52m

holdover:
  mode: act
  clusters:
    - name: training
  groups:
    - autoScalingGroup: gpu-block
      cluster: training
      maxFallbackNodes: 6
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
    count: 6
    endsAt: 75m                  # EC2 terminates its instances 30 minutes before this

groups:
  - name: gpu-block
    instanceType: p5.48xlarge
    reservation: block
    size: 6
    bootTime: 4m

leaderWorkerSets:
  - name: llm
    replicas: 3
    size: 2                      # a leader and a worker, which serve only together
    gpus: 8
    startTime: 5m

expect:
  podsMoved: 6
  nodes: {on-demand p5.48xlarge: 6}
  nodeHours: ..8.5
  replicaMinutesLost: ..16       # each group's own restart, and no more
  workloadsDown: 0
  budgetsBroken: 0
  figures: {mostGroupsBroken: 1}
  notices:
    readiness: 1
    handover-started: 1
    drain-started: 1
    drain-finished: 1
    workloads-not-ready: 0
    handover-finished: 1
