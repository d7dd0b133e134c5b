"""Holds a deployment to the config's `account` and `region`."""

from aws_cdk import Aws, CfnRule, Fn, Stack, Token
from constructs import Construct

from holdover.model.config import Config


class WrongPlaceError(ValueError):
    """The deployment points at another account or Region than its config is for."""


def refuse_elsewhere(config: Config, account: str | None, region: str | None) -> None:
    for key, meant, actual in (
        ("account", config.account, account),
        ("region", config.region, region),
    ):
        if meant and actual and not Token.is_unresolved(actual) and actual != meant:
            raise WrongPlaceError(f"the config's `{key}` is {meant}, and this deploys to {actual}")


def hold_to_config(scope: Construct, config: Config) -> None:
    """CloudFormation tests the rule before it changes anything, whoever hands it the template."""
    stack = Stack.of(scope)
    refuse_elsewhere(config, stack.account, stack.region)
    for name, meant, actual in (
        ("Account", config.account, Aws.ACCOUNT_ID),
        ("Region", config.region, Aws.REGION),
    ):
        if meant:
            why = f"Holdover's config is for {name.lower()} {meant}."
            CfnRule(scope, name).add_assertion(Fn.condition_equals(actual, meant), why)
