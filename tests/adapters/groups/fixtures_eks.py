from contextlib import contextmanager
from datetime import timedelta

from holdover.model.config import ClusterConfig, Config, GroupConfig
from holdover_sandbox.aws import SimulatedAws
from holdover_sandbox.clock import VirtualClock
from holdover_sandbox.deployment.table import create_table
from tests.adapters.groups.fixtures_auto_scaling import NOW, P5
from tests.support.contract import Subject, services_for


def key(name):
    return f"nodegroup:training:{name}"


def services_with_table(aws, config, clock):
    """This driver stores the id of the update that it follows."""
    services = services_for(config, clock)
    services.clients.session = aws.session()  # it has read the service models already
    create_table(aws, "unused")
    return services


def wait(aws, clock, minutes=2):
    clock.advance_to(clock.now() + timedelta(minutes=minutes))
    aws.step()


@contextmanager
def nodegroup(request):
    clock = VirtualClock(NOW)
    group = GroupConfig(nodegroup="gpu", cluster="training")
    config = Config(mode="act", clusters=(ClusterConfig(name="training"),), groups=(group,))
    with SimulatedAws(clock) as aws:
        block = aws.build.reservation(P5, 2, kind="capacity-block", end=NOW + timedelta(days=2))
        aws.nodegroups.create(
            "training", "gpu", P5, size=2, capacity_type="CAPACITY_BLOCK", reservation=block
        )
        aws.nodegroups.create("training", "spare", P5, size=0)
        yield Subject(
            services_with_table(aws, config, clock),
            key("gpu"),
            block,
            settle=lambda: wait(aws, clock),
            running=lambda: {
                one.id for one in aws.instances() if one.reservation and not one.ended_at
            },
            standby=key("spare"),
        )


SUBJECTS = {"nodegroup": nodegroup}
