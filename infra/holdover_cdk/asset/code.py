"""The asset: the installed `holdover` package, its libraries and the checked config."""

import hashlib
import shutil
from pathlib import Path

import jsii
import msgspec
from aws_cdk import BundlingOptions, DockerImage, ILocalBundling, Stack
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

import holdover
from holdover.model import wiring
from holdover.model.config import Config
from holdover_cdk.asset import downloads

RUNTIME = lambda_.Runtime(f"python{downloads.PYTHON_VERSION}", lambda_.RuntimeFamily.PYTHON)

_PACKAGE = Path(holdover.__file__).parent


def lambda_code(
    scope: Construct, config: Config, architecture: lambda_.Architecture
) -> lambda_.Code:
    bundle = Bundle(config, architecture.name)
    if Stack.of(scope).bundling_required:
        # Now, because an error inside the CDK's callback would come back as a JavaScript trace.
        downloads.compiler()
        downloads.dependencies(architecture.name)
    return lambda_.Code.from_asset(
        str(_PACKAGE),
        # With a hash of the inputs, the CDK reuses an asset that is already in cdk.out.
        asset_hash=bundle.fingerprint(),
        # The CDK insists on an image, but turns to it only when local bundling declines.
        bundling=BundlingOptions(local=bundle, image=DockerImage.from_registry("unused")),
    )


@jsii.implements(ILocalBundling)
class Bundle:
    """Writes the asset's folder on this machine, where the CDK would use Docker."""

    def __init__(self, config: Config, architecture: str) -> None:
        self._architecture = architecture
        self._files = {
            path.relative_to(_PACKAGE.parent).as_posix(): path.read_bytes()
            for path in _PACKAGE.rglob("*")
            if path.is_file() and "__pycache__" not in path.parts
        }
        self._files[wiring.CONFIG_FILE] = msgspec.json.encode(config)

    def fingerprint(self) -> str:
        pins = downloads.REQUIREMENTS.read_text()
        inputs = (self._files, pins, downloads.PYTHON_VERSION, self._architecture)
        return hashlib.sha256(msgspec.msgpack.encode(inputs, order="sorted")).hexdigest()

    def try_bundle(self, output_dir: str, *_: object, **__: object) -> bool:
        asset = Path(output_dir)
        shutil.copytree(downloads.dependencies(self._architecture), asset, dirs_exist_ok=True)
        for name, content in self._files.items():
            (asset / name).parent.mkdir(parents=True, exist_ok=True)
            (asset / name).write_bytes(content)
        downloads.compile_bytecode(asset / _PACKAGE.name, root=asset)
        return True
