"""The app that the CDK CLI runs. Its options are context values, given as `-c NAME=VALUE`."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from aws_cdk import App, Validations
from aws_cdk.aws_lambda import Architecture
from cdk_nag import AwsSolutionsChecks

from holdover_cdk.asset.downloads import DownloadError
from holdover_cdk.destination import WrongPlaceError, refuse_elsewhere
from holdover_cdk.stack import HoldoverStack
from holdover_yaml.config import DEFAULT_PATH, load_config
from holdover_yaml.structs import FileError

ARCHITECTURES = {each.name: each for each in (Architecture.ARM_64, Architecture.X86_64)}
_YES = (True, "true")  # as cdk.json gives it, and as `-c` does


def main() -> None:
    app = App()
    option = app.node.try_get_context
    architecture = option("architecture") or "arm64"
    if architecture not in ARCHITECTURES:
        _stop(f"architecture {architecture!r} is unknown; use one of: {', '.join(ARCHITECTURES)}")
    try:
        config = load_config(Path(option("config") or DEFAULT_PATH).expanduser())
        # The CDK CLI sets these from the credentials that it will deploy with.
        refuse_elsewhere(config, os.getenv("CDK_DEFAULT_ACCOUNT"), os.getenv("CDK_DEFAULT_REGION"))
        HoldoverStack(
            app,
            option("stackName") or "Holdover",
            config=config,
            architecture=ARCHITECTURES[architecture],
            dashboard=option("dashboard") in _YES,
        )
    except (FileError, DownloadError, WrongPlaceError) as error:
        _stop(str(error))
    # Opt-in, so that a rule added to cdk-nag tomorrow cannot block an urgent deployment.
    if option("nag") in _YES:
        Validations.of(app).add_plugins(AwsSolutionsChecks(app))
    app.synth()


def _stop(problem: str) -> NoReturn:
    print(problem, file=sys.stderr)
    sys.exit(2)
