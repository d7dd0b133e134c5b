"""The stack as two files, for any tool that can upload them and run CloudFormation.

Neither holds a time, a path or anything else of the machine that made it.
"""

import json
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from aws_cdk import App

from holdover.model.config import Config
from holdover_cdk.app import ARCHITECTURES
from holdover_cdk.asset.code import Bundle
from holdover_cdk.stack import HoldoverStack

_INSTALLERS_NOTES = ("RECORD", ".lock")  # they tell of scripts that name this machine's Python
_READABLE_FILE = 0o100644 << 16
_UNIX = 3


def template(config: Config, stack: str, architecture: str, *, dashboard: bool) -> bytes:
    with TemporaryDirectory() as scratch:
        app = App(outdir=scratch, analytics_reporting=False)
        HoldoverStack(
            app,
            stack,
            config=config,
            architecture=ARCHITECTURES[architecture],
            dashboard=dashboard,
            packaged=True,
        )
        body = app.synth().get_stack_by_name(stack).template
    # The functions and the alarms are told this name, so whoever runs the stack must use it.
    body["Metadata"] = {
        "Holdover": {
            "StackName": stack,
            "Account": config.account or "",
            "Region": config.region or "",
        }
    }
    return json.dumps(body, indent=1, sort_keys=True).encode() + b"\n"


def functions_zip(config: Config, architecture: str) -> bytes:
    content = BytesIO()
    with TemporaryDirectory() as scratch, ZipFile(content, "w") as archive:
        Bundle(config, architecture).try_bundle(scratch)
        for path in sorted(Path(scratch).rglob("*")):
            if path.is_file() and path.name not in _INSTALLERS_NOTES:
                entry = ZipInfo(path.relative_to(scratch).as_posix())
                entry.external_attr, entry.create_system = _READABLE_FILE, _UNIX
                archive.writestr(entry, path.read_bytes(), ZIP_DEFLATED)
    return content.getvalue()
