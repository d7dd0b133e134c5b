"""The twin of an EKS managed node group, as an eksctl config."""

from collections.abc import Iterator

from holdover_cli.standby import user_data
from holdover_cli.standby.nodegroups import MARKET, Source, borrowed_from_eksctl, users_own
from holdover_cli.standby.twin import Document, Twin, filled, without

_TRANSLATED = (
    *("InstanceType", "ImageId", "UserData", "BlockDeviceMappings", "KeyName", "MetadataOptions"),
    *("SecurityGroupIds", "NetworkInterfaces", "Placement", "EbsOptimized", "Monitoring"),
    "TagSpecifications",
)
_EFFECTS = {
    "NO_SCHEDULE": "NoSchedule",
    "NO_EXECUTE": "NoExecute",
    "PREFER_NO_SCHEDULE": "PreferNoSchedule",
}
_FAMILIES = {"AL2023": "AmazonLinux2023", "AL2": "AmazonLinux2", "BOTTLEROCKET": "Bottlerocket"}
_VOLUME_FIELDS = {
    "VolumeSize": "volumeSize",
    "VolumeType": "volumeType",
    "Iops": "volumeIOPS",
    "Throughput": "volumeThroughput",
    "Encrypted": "volumeEncrypted",
    "KmsKeyId": "volumeKmsKeyID",
    "SnapshotId": "snapshotID",
}


def twin(source: Source, name: str) -> Twin:
    group, version = source.nodegroup, source.template_version
    notes: list[str]
    # eksctl deletes a template of its own making together with the group.
    if version and not source.made_by_eksctl and not any(map(source.template.get, MARKET)):
        shared = {"id": version["LaunchTemplateId"], "version": str(version["VersionNumber"])}
        launch, notes = {"launchTemplate": shared}, []
    else:
        launch, notes = _spelled_out(source)
    config = {
        "apiVersion": "eksctl.io/v1alpha5",
        "kind": "ClusterConfig",
        "metadata": {"name": group["clusterName"], "region": source.region},
        "vpc": _vpc(source),
        "managedNodeGroups": [filled({"name": name} | _of_the_group(source) | launch)],
    }
    return Twin([filled(config)], name, [*notes, *borrowed_from_eksctl(source)])


def _vpc(source: Source) -> Document:
    """eksctl reads its own clusters' networks from their stacks, and must be told any other."""
    if "alpha.eksctl.io/cluster-name" in source.cluster.get("tags", {}) or not source.network:
        return {}
    subnets = {
        one["SubnetId"]: {"id": one["SubnetId"], "az": one["AvailabilityZone"]}
        for one in source.subnets
    }
    return filled(
        {
            "id": source.network.get("vpcId"),
            "securityGroup": source.network.get("clusterSecurityGroupId"),
            "subnets": {"private" if source.private else "public": subnets},
        }
    )


def _of_the_group(source: Source) -> Document:
    group = source.nodegroup
    return {
        "instanceTypes": None
        if source.template.get("InstanceType")
        else group.get("instanceTypes"),
        "amiFamily": _family(group.get("amiType", "")),
        "minSize": 0,
        "desiredCapacity": 0,
        "maxSize": 1,  # Holdover raises it; Cluster Autoscaler would fill a higher one
        "subnets": group["subnets"],
        "privateNetworking": source.private,
        "labels": users_own(group.get("labels", {})),
        "taints": [
            filled(taint | {"effect": _EFFECTS[taint["effect"]]})
            for taint in group.get("taints", [])
        ],
        "tags": _tags(source),
        "iam": {"instanceRoleARN": group["nodeRole"]},
        "updateConfig": without(source.update_config, "updateStrategy"),
        "nodeRepairConfig": group.get("nodeRepairConfig"),
    }


def _family(ami_type: str) -> str | None:
    """None for a custom image."""
    system, *traits = ami_type.split("_")
    if system == "WINDOWS":
        return f"WindowsServer{traits[1]}{traits[0].title()}Container"
    return "BottlerocketFips" if "FIPS" in traits else _FAMILIES.get(system)


def _tags(source: Source) -> Document:
    on_instances = {
        tag["Key"]: tag["Value"]
        for tagged in source.template.get("TagSpecifications", [])
        if tagged["ResourceType"] == "instance"
        for tag in tagged["Tags"]
    }
    tags = without(on_instances, "Name") | source.nodegroup.get("tags", {})
    return users_own(tags)


def _spelled_out(source: Source) -> tuple[Document, list[str]]:
    """The launch template in eksctl's words, and notes on what those cannot say."""
    template = source.template
    boot, notes = user_data.translate(
        template.get("UserData", ""), _family(source.nodegroup.get("amiType", ""))
    )
    metadata, interfaces = template.get("MetadataOptions", {}), _interfaces(template)
    strict = metadata.get("HttpTokens") == "required"
    efa = any(one.get("InterfaceType") in ("efa", "efa-only") for one in interfaces)
    fields = {
        "instanceType": template.get("InstanceType"),
        "ami": template.get("ImageId"),
        **_volumes(source, boot.get("amiFamily") or ""),
        "efaEnabled": efa or None,
        "placement": filled({"groupName": template.get("Placement", {}).get("GroupName")}),
        "securityGroups": filled({"attachIDs": _security_groups(source)}),
        "ssh": _ssh(source),
        "disableIMDSv1": strict if "HttpTokens" in metadata else None,
        "disablePodIMDS": (strict and metadata.get("HttpPutResponseHopLimit") == 1) or None,
        "ebsOptimized": template.get("EbsOptimized"),
        "enableDetailedMonitoring": template.get("Monitoring", {}).get("Enabled"),
        **boot,
    }
    if lost := list(_untranslated(template, efa=efa)):
        notes.append(f"Not carried over from the launch template: {', '.join(lost)}.")
    if efa and len(source.nodegroup["subnets"]) > 1:
        notes.append("With `efaEnabled`, eksctl takes one subnet. Keep the one that you want.")
    return filled(fields), notes


def _untranslated(template: Document, *, efa: bool) -> Iterator[str]:
    yield from filled(without(template, *_TRANSLATED, *MARKET))
    placement = filled(without(template.get("Placement", {}), "GroupName"))
    yield from (f"Placement.{key}" for key in placement)
    if len(_interfaces(template)) > 1 and not efa:
        yield "NetworkInterfaces"
    for device in template.get("BlockDeviceMappings", []):
        if "VolumeSize" not in device.get("Ebs", {}):  # eksctl skips a volume with no size
            yield f"the device {device['DeviceName']}"


def _interfaces(template: Document) -> list[Document]:
    return list(template.get("NetworkInterfaces", []))


def _volumes(source: Source, family: str) -> Document:
    volumes = {
        device["DeviceName"]: {"volumeName": device["DeviceName"]}
        | {ours: device["Ebs"][its] for its, ours in _VOLUME_FIELDS.items() if its in device["Ebs"]}
        for device in source.template.get("BlockDeviceMappings", [])
        if "VolumeSize" in device.get("Ebs", {})
    }
    # Bottlerocket keeps images and pods' data on a second volume.
    main = ("/dev/xvdb",) if family.startswith("Bottlerocket") else ("/dev/xvda", "/dev/sda1")
    name = next((name for name in main if name in volumes), None)
    root = volumes.pop(name) if name else {"volumeSize": source.nodegroup.get("diskSize")}
    return without(root, "snapshotID") | {"additionalVolumes": list(volumes.values())}


def _security_groups(source: Source) -> list[str]:
    """eksctl attaches the cluster's own."""
    on_interfaces = [
        group for one in _interfaces(source.template) for group in one.get("Groups", [])
    ]
    groups = dict.fromkeys((*source.template.get("SecurityGroupIds", []), *on_interfaces))
    return [group for group in groups if group != source.network.get("clusterSecurityGroupId")]


def _ssh(source: Source) -> Document:
    if key := source.template.get("KeyName"):  # `allow` would open a port that may be closed now
        return {"allow": False, "publicKeyName": key}
    access = source.nodegroup.get("remoteAccess", {})
    if key := access.get("ec2SshKey"):
        sources = access.get("sourceSecurityGroups")
        return filled({"allow": True, "publicKeyName": key, "sourceSecurityGroupIds": sources})
    return {}
