"""Hands each request to its probe."""

from copy import copy

from holdover.adapters.kube.clusters import Clusters
from holdover.adapters.services import Services
from holdover.model import probes
from holdover.model.probes import Answer, Request
from holdover.workflows.doctor.clusters import probe_access, probe_nodes
from holdover.workflows.doctor.groups import probe_group
from holdover.workflows.doctor.messages import probe_messages, publish_test
from holdover.workflows.doctor.stack import probe_stack


def probe(services: Services, request: Request) -> Answer:
    # A warm function keeps its connections, and would not see a secret that was just mended.
    services = copy(services)
    services.clusters = Clusters(services.deployed_config, services.clients, services.clock)
    match request:
        case probes.ProbeStack():
            return probe_stack(services)
        case probes.ProbeCluster():
            findings = probe_access(services, request.cluster, management=request.management)
        case probes.ProbeNodes():
            findings = probe_nodes(services, request.cluster)
        case probes.ProbeGroup():
            findings = probe_group(services, request.group)
        case probes.ProbeSlack():
            findings = probe_messages(services, send=request.send)
        case probes.PublishTest():
            findings = publish_test(services)
    return Answer(tuple(findings))
