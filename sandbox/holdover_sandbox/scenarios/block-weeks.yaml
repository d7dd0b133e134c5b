about: Weeks of blocks, in hours. One follows at once, one is bought late, and one is too small.
lasts: 380m

holdover:
  mode: act
  clusters:
    - name: training
  groups:
    - autoScalingGroup: train
      cluster: training
      gang: true
      maxFallbackNodes: 4
      fallback:
        - reservation: {tags: {team: research}}
        - onDemand: {}
    - nodegroup: serve-week-*
      cluster: training
      maxGap: 0s
      maxFallbackNodes: 2
      fallback:
        - standby: serve-week-*
        - standby: serve-on-demand
  permissions:
    nodeRoles: [arn:aws:iam::123456789012:role/node]
  notify:
    slackWebhookSecret: holdover/slack

reservations:
  - {name: train-1, kind: capacity-block, instanceType: p5.48xlarge, count: 4, endsAt: 80m}
  - name: train-2                # back to back: the gang waits for it
    kind: capacity-block
    instanceType: p5.48xlarge
    count: 4
    tags: {team: research}
    startsAt: 80m
    endsAt: 210m
  - name: train-3                # bought after the handover has begun
    kind: capacity-block
    instanceType: p5.48xlarge
    count: 4
    tags: {team: research}
    boughtAt: 160m
    paidAt: 175m
    startsAt: 210m
    endsAt: 350m
  - name: train-4                # room for one of the two jobs
    kind: capacity-block
    instanceType: p5.48xlarge
    count: 2
    tags: {team: research}
    boughtAt: 240m
    startsAt: 350m
    endsAt: 8d
  - {name: serve-1, kind: capacity-block, instanceType: p4d.24xlarge, count: 2, endsAt: 80m}
  - name: serve-2                # back to back: on-demand nodes bridge the gap
    kind: capacity-block
    instanceType: p4d.24xlarge
    count: 2
    startsAt: 80m
    endsAt: 210m
  - name: serve-3                # bought late, so it starts late
    kind: capacity-block
    instanceType: p4d.24xlarge
    count: 2
    boughtAt: 200m
    startsAt: 240m
    endsAt: 350m
  - name: serve-4                # room for one of the two nodes
    kind: capacity-block
    instanceType: p4d.24xlarge
    count: 1
    boughtAt: 245m
    startsAt: 350m
    endsAt: 8d

groups:
  - {name: train, instanceType: p5.48xlarge, reservation: train-1, size: 4, bootTime: 4m}

nodegroups:
  - name: serve-week-1
    instanceType: p4d.24xlarge
    capacityType: CAPACITY_BLOCK
    reservation: serve-1
    size: 2
    labels: {role: serve}
  - name: serve-week-2
    instanceType: p4d.24xlarge
    capacityType: CAPACITY_BLOCK
    reservation: serve-2
    size: 0
    labels: {role: serve}
  - name: serve-week-3
    instanceType: p4d.24xlarge
    capacityType: CAPACITY_BLOCK
    reservation: serve-3
    size: 0
    labels: {role: serve}
    createdAt: 205m
  - name: serve-week-4
    instanceType: p4d.24xlarge
    capacityType: CAPACITY_BLOCK
    reservation: serve-4
    size: 0
    labels: {role: serve}
    createdAt: 250m
  - {name: serve-on-demand, instanceType: p4d.24xlarge, size: 0, labels: {role: serve}}

jobs:
  - {name: pretrain, group: train, workers: 2, gpus: 8, grace: 3m, shutdownTime: 90s}
  - {name: tune, group: train, workers: 2, gpus: 8, grace: 3m, shutdownTime: 90s}

workloads:
  - {name: vllm, replicas: 2, gpus: 8, startTime: 3m, nodeSelector: {role: serve}}

happenings:
  - at: 240m
    limitCapacity: {market: on-demand, instanceType: p5.48xlarge}

expect:
  healthyNodesRemoved: 9         # the on-demand nodes, each time that a block takes over
  nodes: {capacity-block p5.48xlarge: 2, capacity-block p4d.24xlarge: 1, on-demand p4d.24xlarge: 1}
  nodeHours: ..38.5
  jobMinutesStopped: ..215
  figures: {jobsRunning: 1, jobsFailed: 0, podsEvictedByEks: 0}
  replicaMinutesLost: 0
  workloadsDown: 0
  budgetsBroken: 0
