"""From an HTTP request to an action and back, in each service's protocol."""

import json
from collections.abc import Callable, Sequence
from typing import Any
from xml.sax.saxutils import escape

from botocore import xform_name
from botocore.utils import parse_timestamp
from moto.core.parse import EC2QueryParser, QueryParser
from moto.core.serialize import EC2Serializer, QuerySerializer
from moto.core.utils import get_service_model
from werkzeug import Request, Response

from holdover_sandbox.aws.api.autoscaling import AutoScalingApi
from holdover_sandbox.aws.api.eks import EksApi
from holdover_sandbox.aws.api.hooks import HooksApi
from holdover_sandbox.aws.api.instances import InstancesApi
from holdover_sandbox.aws.api.prices import PricesApi, get_products
from holdover_sandbox.aws.api.reservations import ReservationsApi
from holdover_sandbox.aws.api.target_groups import TargetGroupsApi
from holdover_sandbox.aws.api.templates import TemplatesApi
from holdover_sandbox.aws.api.throttling import THROTTLES
from holdover_sandbox.aws.api.unreliability import Unreliability
from holdover_sandbox.aws.model.cloud import Cloud
from holdover_sandbox.aws.vocabulary import ACCOUNT, REGION, AwsError, Document

Service = Callable[[Request], Response]

_QUERY_PROTOCOLS: dict[str, tuple[Any, Any, str]] = {
    "ec2": (EC2QueryParser, EC2Serializer, "<Response><Errors>{}</Errors></Response>"),
    "autoscaling": (QueryParser, QuerySerializer, "<ErrorResponse>{}</ErrorResponse>"),
    "elbv2": (QueryParser, QuerySerializer, "<ErrorResponse>{}</ErrorResponse>"),
}


def services(cloud: Cloud, layer: Unreliability) -> dict[str, Service]:
    """The services that the model answers for, by their signing names."""
    ec2 = [InstancesApi(cloud), PricesApi(cloud), ReservationsApi(cloud), TemplatesApi(cloud)]
    auto_scaling = [AutoScalingApi(cloud), HooksApi(cloud)]
    return {
        "ec2": _query(cloud, layer, "ec2", ec2),
        "autoscaling": _query(cloud, layer, "autoscaling", auto_scaling),
        "elasticloadbalancing": _query(cloud, layer, "elbv2", [TargetGroupsApi(cloud)]),
        "eks": _json(layer, "eks", lambda request: _eks(cloud, request)),
        "pricing": _json(layer, "pricing", _get_products),
        "servicequotas": _json(
            layer, "servicequotas", lambda request: _get_service_quota(cloud, request)
        ),
    }


def _query(cloud: Cloud, layer: Unreliability, service: str, apis: Sequence[object]) -> Service:
    parser, serializer, error_envelope = _QUERY_PROTOCOLS[service]

    def act(request: Request) -> str:
        throttled_until = cloud.ec2_throttled_until
        if service == "ec2" and throttled_until and cloud.agenda.now() < throttled_until:
            raise AwsError(*THROTTLES["ec2"])
        name = request.values["Action"]
        method = xform_name(name)
        action = next((getattr(api, method) for api in apis if hasattr(api, method)), None)
        if action is None:
            raise _not_simulated(name)
        operation = get_service_model(service).operation_model(name)
        members = parser(operation, timestamp_parser=parse_timestamp).parse(
            {"values": request.values.to_dict()}
        )
        with layer.around(request, service, name, members):
            # Only RunInstances looks further into a dry run, and it changes nothing.
            reply = action(members) if name == "RunInstances" or not members.get("DryRun") else {}
        if members.get("DryRun"):
            raise AwsError(
                "DryRunOperation", "Request would have succeeded, but DryRun flag is set.", 412
            )
        return str(serializer(operation).serialize(reply)["body"])

    def answer(request: Request) -> Response:
        try:
            return Response(act(request), mimetype="text/xml")
        except AwsError as error:
            message = escape(error.message)
            body = f"<Error><Code>{error.code}</Code><Message>{message}</Message></Error>"
            return Response(error_envelope.format(body), error.status, mimetype="text/xml")

    return answer


def _json(layer: Unreliability, service: str, act: Callable[[Request], Document]) -> Service:
    def answer(request: Request) -> Response:
        target = request.headers.get("X-Amz-Target", "").rpartition(".")[2]
        try:
            with layer.around(request, service, target or f"{request.method} {request.path}", {}):
                return Response(json.dumps(act(request)), mimetype="application/json")
        except AwsError as error:
            body = json.dumps({"__type": error.code, "message": error.message})
            return Response(body, error.status, mimetype="application/json")

    return answer


def _eks(cloud: Cloud, request: Request) -> Document:
    reply = EksApi(cloud).answer(request)
    if reply is None:
        raise _not_simulated(f"{request.method} {request.path}")
    return reply


def _members_of(simulated: str, request: Request) -> Document:
    action = request.headers.get("X-Amz-Target", request.path).rpartition(".")[2]
    if action != simulated:
        raise _not_simulated(action)
    return dict(json.loads(request.data))


def _get_products(request: Request) -> Document:
    return get_products(_members_of("GetProducts", request))


def _get_service_quota(cloud: Cloud, request: Request) -> Document:
    members = _members_of("GetServiceQuota", request)
    code = members["QuotaCode"]
    if members["ServiceCode"] != "ec2" or code not in cloud.pools.quotas:
        raise AwsError("NoSuchResourceException", f"The quota {code} does not exist.")
    arn = f"arn:aws:servicequotas:{REGION}:{ACCOUNT}:ec2/{code}"
    return {"Quota": members | {"QuotaArn": arn, "Value": float(cloud.pools.quotas[code])}}


def _not_simulated(action: str) -> AwsError:
    # Left to moto, it would answer from an account that holds none of the model's resources.
    return AwsError("InvalidAction", f"The sandbox does not simulate {action}.")
