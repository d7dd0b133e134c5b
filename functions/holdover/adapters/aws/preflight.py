"""Asks AWS, without launching anything, what a launch would run into."""

from collections import Counter
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from botocore.exceptions import ClientError

from holdover.adapters.aws import launch_templates
from holdover.adapters.aws.clients import Clients, error_code, error_message, is_lasting
from holdover.decisions.quotas import quota_code
from holdover.model.clock import Clock
from holdover.model.groups import TemplateData

_NEW_TEMPLATE_IS_KNOWN_IN = timedelta(seconds=40)
_ASK_AGAIN = timedelta(seconds=2)


def dry_run(
    clients: Clients, clock: Clock, name: str, group: str, data: TemplateData, subnet: str
) -> str | None:
    """EC2's objection, if it has one. The template exists only for the length of the call."""
    ec2 = clients.ec2
    # Auto Scaling supplies the subnet; without one, EC2 would look for a default VPC.
    interfaces = [one | {"SubnetId": subnet} for one in data.get("NetworkInterfaces", [])]
    where: dict[str, Any] = {} if interfaces else {"SubnetId": subnet}
    content = data | ({"NetworkInterfaces": interfaces} if interfaces else {})
    try:
        launch_templates.create(ec2, name, content, group)
    except ClientError as error:
        return _objection(error)
    try:
        _run_once_known(clients, clock, name, where)
    except ClientError as error:
        if error_code(error) != "DryRunOperation":
            return _objection(error)
    finally:
        launch_templates.delete(ec2, name)
    return None


def _run_once_known(clients: Clients, clock: Clock, name: str, where: dict[str, Any]) -> None:
    """Waits for EC2 to learn of the template. Even a dry run that passes ends in an error."""
    until = clock.now() + _NEW_TEMPLATE_IS_KNOWN_IN
    while True:
        try:
            template: Any = {"LaunchTemplateName": name}
            clients.ec2.run_instances(
                DryRun=True, MinCount=1, MaxCount=1, LaunchTemplate=template, **where
            )
            return
        except ClientError as error:
            if not _is_template_unknown(error) or clock.now() >= until:
                raise
        clock.sleep(_ASK_AGAIN)


def _is_template_unknown(error: ClientError) -> bool:
    return error_code(error).startswith("InvalidLaunchTemplate") and "NotFound" in error_code(error)


def _objection(error: ClientError) -> str:
    if not is_lasting(error) or _is_template_unknown(error):  # that says nothing about the launch
        raise error
    return error_message(error)


def is_offered(clients: Clients, instance_type: str, zones: Collection[str]) -> bool:
    pages = clients.ec2.get_paginator("describe_instance_type_offerings").paginate(
        LocationType="availability-zone",
        Filters=[{"Name": "instance-type", "Values": [instance_type]}],
    )
    return any(zone in zones for zone in pages.search("InstanceTypeOfferings[].Location"))


def nodes_within_quota(clients: Clients, instance_type: str, *, spot: bool) -> int | None:
    """How many more the vCPU quota allows. Instances in blocks do not count against it."""
    code = quota_code(instance_type, spot=spot)
    if code is None:
        return None
    quota = clients.quotas.get_service_quota(ServiceCode="ec2", QuotaCode=code)["Quota"]
    pages = clients.ec2.get_paginator("describe_instances").paginate(
        Filters=[{"Name": "instance-state-name", "Values": ["pending", "running"]}],
        IncludeManagedResources=True,
        PaginationConfig={"PageSize": 200},
    )
    counted = Counter(
        one["InstanceType"]
        for one in pages.search("Reservations[].Instances[]")
        if one.get("InstanceLifecycle") == ("spot" if spot else None)
    )
    if not spot:
        counted += _unused_reservations(clients, account=quota["QuotaArn"].split(":")[4])
    running = {name: n for name, n in counted.items() if quota_code(name, spot=spot) == code}
    types = launch_templates.instance_types(clients.ec2, {instance_type, *running})
    vcpus = {name: one["VCpuInfo"]["DefaultVCpus"] for name, one in types.items()}
    used = sum(vcpus.get(name, 0) * number for name, number in running.items())
    left = max(quota["Value"] - used, 0)
    return int(left // vcpus[instance_type]) if instance_type in vcpus else None


def _unused_reservations(clients: Clients, account: str) -> Counter[str]:
    """The empty room in ordinary reservations, by type. It uses their owner's on-demand quota."""
    unused = Counter[str]()
    pages = clients.ec2.get_paginator("describe_capacity_reservations").paginate()
    for one in pages.search("CapacityReservations[?ReservationType != 'capacity-block']"):
        if (one["OwnerId"], one["State"]) == (account, "active"):
            unused[one["InstanceType"]] += one["AvailableInstanceCount"]
    return unused
