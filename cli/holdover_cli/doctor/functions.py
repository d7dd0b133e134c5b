"""Finds a stack's functions, and invokes them."""

from typing import Any

import msgspec
from botocore.config import Config
from botocore.exceptions import ClientError, ReadTimeoutError

from holdover.adapters.aws.clients import error_code, error_message
from holdover.model.probes import Answer, Finding, Request
from holdover_blueprint import lambdas
from holdover_cli.account import UnusableError
from holdover_cli.deployment import Deployed

# Never twice: a repeated invocation would send a second test message.
_PATIENCE = Config(connect_timeout=3, read_timeout=150, retries={"total_max_attempts": 1})
# Any other refusal is about the function, and so is a finding.
_CALLERS_FAULTS = ("AccessDeniedException", "ExpiredTokenException", "UnrecognizedClientException")


class _Crash(msgspec.Struct, rename="camel"):
    """What Lambda returns when a function raises an error."""

    error_message: str = "it gave no reason"


class Functions:
    """A stack's Lambda functions, found without the table, which they may be unable to write."""

    def __init__(self, deployed: Deployed) -> None:
        session: Any = deployed.session
        self.client = session.client("lambda", config=_PATIENCE)
        outputs = deployed.outputs or {}
        self.names = {
            spec: name
            for spec in lambdas.FUNCTIONS
            if (name := outputs.get(f"{spec.name.title()}FunctionName"))
        }
        if len(self.names) < len(lambdas.FUNCTIONS):
            self.names = self._by_handler(session, deployed.stack)

    def ask(self, function: lambdas.Function, request: Request) -> Answer:
        name = self.names[function]
        fix = f"Read the log of {name}. If it is older than this command, deploy again."
        try:
            reply = self.client.invoke(FunctionName=name, Payload=msgspec.json.encode(request))
            body = reply["Payload"].read()
            if "FunctionError" not in reply:
                return msgspec.json.decode(body, type=Answer)
            problem = msgspec.json.decode(body, type=_Crash).error_message
        except msgspec.DecodeError:
            problem = "it does not understand the request"
        except ReadTimeoutError:
            problem = "it did not answer in time"
        except ClientError as error:
            if error_code(error) in _CALLERS_FAULTS:
                raise
            problem = error_message(error)
            fix = f"Try again in a few minutes, then look at {name} in the Lambda console."
        return Answer((Finding("stack", f"{function.name} function", "failed", problem, fix),))

    def _by_handler(self, session: Any, stack: str) -> dict[lambdas.Function, str]:
        """In a user's own stack, which has none of Holdover's outputs."""
        pages = session.client("cloudformation").get_paginator("list_stack_resources")
        names = pages.paginate(StackName=stack).search(
            "StackResourceSummaries[?ResourceType == 'AWS::Lambda::Function'].PhysicalResourceId"
        )
        handlers = {
            self.client.get_function_configuration(FunctionName=name).get("Handler"): name
            for name in names
        }
        try:
            return {spec: handlers[f"{spec.module}.handler"] for spec in lambdas.FUNCTIONS}
        except KeyError:
            raise UnusableError(
                f"stack {stack} does not hold all of Holdover's functions"
            ) from None
