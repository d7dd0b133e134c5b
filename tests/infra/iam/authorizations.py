"""What AWS asks IAM for each call: the actions, their resources, and the tags on those."""

from holdover_sandbox.aws.model.groups import template_of
from holdover_sandbox.aws.vocabulary import AwsError
from tests.infra.iam.evaluator import Request, arn

_RENAMED = {"SendMessageBatch": "SendMessage"}
_NODE_ROLE = arn("iam", "role/node", region="")


def of_call(cloud, service, name, params):
    """`cloud` is the simulated account as the call finds it."""
    action = f"{service}:{_RENAMED.get(name, name)}"
    if service in ("ec2", "autoscaling", "elasticloadbalancing") and name.startswith("Describe"):
        return [Request(action)]
    if service == "autoscaling":
        return _auto_scaling(cloud, action, params)
    if service == "ec2":
        return _ec2(cloud, action, params)
    if service == "eks":
        return _eks(cloud, action, params)
    if name == "TransactWriteItems":
        items = (pair for one in params["TransactItems"] for pair in one.items())
        return [r for verb, item in items for r in of_call(cloud, service, f"{verb}Item", item)]
    key = params.get("Key") or params.get("Item") if service == "dynamodb" else None
    context = (("dynamodb:LeadingKeys", (key["pk"]["S"],)),) if key else ()
    return [Request(action, one, context) for one in _resources(service, params)]


def on_group(action, name, tags):
    resource = arn("autoscaling", f"autoScalingGroup:0a1b:autoScalingGroupName/{name}")
    return Request(action, resource, _tags("aws:ResourceTag", tags))


def _resources(service, params):
    match service:
        case "dynamodb":
            tables = params.get("RequestItems") or [params["TableName"]]
            return [arn(service, f"table/{table}") for table in tables]
        case "sqs":
            return [arn(service, params["QueueUrl"].rpartition("/")[2])]
        case "sns":
            return [params["TopicArn"]]
        case "secretsmanager":
            return [arn(service, f"secret:{params['SecretId']}-AbC123")]
        case "servicequotas":
            return [arn(service, f"ec2/{params['QuotaCode']}")]
    raise NotImplementedError(f"which resource does this call to {service} use? {params}")


def _auto_scaling(cloud, action, params):
    for group in cloud.scaler.groups.values():
        if group.name == params.get("AutoScalingGroupName") or (
            params.get("InstanceId") in group.members
        ):
            yield on_group(action, group.name, {one["Key"]: one["Value"] for one in group.tags})
    if params.keys() & {"LaunchTemplate", "MixedInstancesPolicy"}:
        yield from _dry_run(cloud, template_of(params))


def _ec2(cloud, action, params):
    if action == "ec2:RunInstances":
        yield from _dry_run(cloud, params["LaunchTemplate"])
    elif action == "ec2:CreateLaunchTemplate":
        tags = {one["Key"]: one["Value"] for one in params["TagSpecifications"][0]["Tags"]}
        new, asked = arn("ec2", "launch-template/lt-0new"), _tags("aws:RequestTag", tags)
        yield Request(action, new, asked)
        yield Request("ec2:CreateTags", new, (*asked, ("ec2:CreateAction", "CreateLaunchTemplate")))
    elif "CapacityReservationId" in params:
        yield Request(action, arn("ec2", f"capacity-reservation/{params['CapacityReservationId']}"))
    else:
        yield from _on_template(cloud, action, params)


def _eks(cloud, action, params):
    cluster, nodegroup = params.get("clusterName") or params["name"], params.get("nodegroupName")
    path = f"nodegroup/{cluster}/{nodegroup}/0a1b" if nodegroup else f"cluster/{cluster}"
    yield Request(action, arn("eks", path))
    if template := params.get("launchTemplate"):
        named = {f"LaunchTemplate{key.title()}": template[key] for key in template}
        # EKS refuses a template that names an instance profile.
        yield from _dry_run(cloud, named, passes_role=False)


def _dry_run(cloud, template, *, passes_role=True):
    """Auto Scaling and EKS try a template with RunInstances, made as the caller."""
    instance = arn("ec2", "instance/i-0new")
    others = ("volume/vol-0new", "network-interface/eni-0new", "subnet/subnet-0a")
    others += ("security-group/sg-0a", "placement-group/cluster", "capacity-reservation/cr-0a")
    yield from _on_template(cloud, "ec2:RunInstances", template)
    yield from (Request("ec2:RunInstances", arn("ec2", one)) for one in others)
    yield Request("ec2:RunInstances", arn("ec2", "image/ami-0a", account=""))
    yield Request("ec2:RunInstances", instance)
    yield Request("ec2:CreateTags", instance, (("ec2:CreateAction", "RunInstances"),))
    if passes_role:
        yield Request("iam:PassRole", _NODE_ROLE, (("iam:PassedToService", "ec2.amazonaws.com"),))


def _on_template(cloud, action, named):
    try:
        template = cloud.templates.named_in(named)
    except AwsError:  # there is nothing to authorize, and the call says so
        return
    resource = arn("ec2", f"launch-template/{template.id}")
    yield Request(action, resource, _tags("aws:ResourceTag", template.tags))


def _tags(prefix, tags):
    return tuple(sorted((f"{prefix}/{key}", value) for key, value in tags.items()))
