"""`make terraform`: the manual's Terraform route, with OpenTofu and the AWS provider, on moto."""

import asyncio
import io
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from base64 import b64encode
from functools import partial
from hashlib import sha256
from pathlib import Path

import boto3
import pytest
import rattler

from tests.infra.cdk_cli import ROOT
from tests.infra.moto_server import plain_moto

TOOLS = ROOT / ".venv" / "opentofu"
CONFIG = """mode: %s
account: "123456789012"
region: us-east-1
clusters: [{name: training}]
"""
# conda-forge files the provider under Terraform's registry, and OpenTofu looks under its own.
PROVIDER = "registry.terraform.io/hashicorp/aws", "registry.opentofu.org/hashicorp/aws"
FOR_MOTO = 'provider "aws" {\n  s3_use_path_style = true\n}\n'


@pytest.fixture(scope="module")
def tools():
    async def install():
        wanted = ["opentofu 1.11.*", "terraform-provider-aws 6.46.*"]
        found = await rattler.solve(
            ["conda-forge"], wanted, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(found, TOOLS, show_progress=False)

    if not (TOOLS / "bin/tofu").exists():
        asyncio.run(install())
    return TOOLS


def digest(content):
    """As Lambda gives it."""
    return b64encode(sha256(content).digest()).decode()


def test_apply_plan_change_and_destroy(tools, tmp_path):
    manual = (ROOT / "docs/terraform.md").read_text()
    folder, plugins = tmp_path / "platform", tmp_path / "plugins"
    shutil.copytree(ROOT / "infra/terraform", folder / "holdover-module")
    shutil.copytree(
        tools / "plugins" / PROVIDER[0], plugins / PROVIDER[1], copy_function=os.symlink
    )
    (folder / "main.tf").write_text(re.search(r"```hcl\n(.*?)```", manual, re.S)[1])
    (folder / "moto_override.tf").write_text(FOR_MOTO)

    with plain_moto(tmp_path) as endpoint:
        client = partial(boto3.client, endpoint_url=endpoint)
        variables = os.environ | {"AWS_ENDPOINT_URL": endpoint, "CHECKPOINT_DISABLE": "1"}

        def run(*words, status=0):
            done = subprocess.run(
                words, cwd=folder, env=variables, capture_output=True, text=True, check=False
            )
            assert done.returncode == status, done.stdout + done.stderr
            return done.stdout + done.stderr

        def tofu(command, *words, status=0):
            return run(tools / "bin/tofu", command, "-no-color", *words, status=status)

        def package(config, out="build/holdover"):
            (folder / "holdover.yaml").write_text(config)
            run(Path(sys.executable).with_name("holdover"), "package", "--out", out)
            return {one.name: one.read_bytes() for one in (folder / out).iterdir()}

        def deployed_code():
            return [one["CodeSha256"] for one in client("lambda").list_functions()["Functions"]]

        client("s3").create_bucket(Bucket="platform-artifacts")
        first = package(CONFIG % "observe")
        assert package(CONFIG % "observe", "again") == first
        tofu("init", f"-plugin-dir={plugins}")
        tofu("apply", "-auto-approve")
        assert deployed_code() == [digest(first["functions.zip"])] * 5
        (topic,) = client("sns").list_topics()["Topics"]
        assert topic["TopicArn"] in tofu("output")
        tofu("plan", "-detailed-exitcode")

        second = package(CONFIG % "act")["functions.zip"]
        assert (
            json.loads(zipfile.ZipFile(io.BytesIO(second)).read("holdover.json"))["mode"] == "act"
        )
        assert "holdover will be updated in-place" in tofu("apply", "-auto-approve")
        assert deployed_code() == [digest(second)] * 5

        package((CONFIG % "act").replace("123456789012", "111122223333"))
        assert "The package is for account 111122223333" in tofu("plan", status=1)

        package(CONFIG % "act")
        tofu("destroy", "-auto-approve")
        assert client("lambda").list_functions()["Functions"] == []
        assert client("s3").list_objects_v2(Bucket="platform-artifacts")["KeyCount"] == 0
