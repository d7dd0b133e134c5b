"""`holdover check` on many files, against only parsing them."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.figures import Plan, Row, seconds
from holdover_cli.check.files import check_paths
from tests.cli.check.checking import SAMPLES

_HOLDOVER = Path(sys.executable).with_name("holdover")
_LOAD_ALL = """
import pathlib, sys, yaml
yaml.CSafeLoader.add_multi_constructor("!", lambda loader, tag, node: None)
for path in pathlib.Path(sys.argv[1]).rglob("*.yaml"):
    list(yaml.load_all(path.read_bytes(), yaml.CSafeLoader))
"""
_PARSE_ALL = """
import pathlib, sys, hcl2
for path in pathlib.Path(sys.argv[1]).rglob("*.tf"):
    hcl2.loads(path.read_text())
"""
_MOST_TIMES, _MOST_GROWTH = 1.5, 12


def measure(plan: Plan) -> Iterator[Row]:
    count = plan.size(1000)
    with TemporaryDirectory() as scratch:
        few, many = Path(scratch, "few"), Path(scratch, "many")
        mistakes = _write(few, count)
        _write(many, count * 10)
        checks, loads, small, large = [], [], [], []
        with patch.dict(os.environ, PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=scratch):
            for _ in range(1 + plan.runs * 3):
                checks.append(_command(few, mistakes))
                loads.append(_run(sys.executable, "-c", _LOAD_ALL, few)[0])
        del checks[0], loads[0]  # the first pair fills Python's bytecode cache
        for _ in range(plan.runs):
            small.append(_in_process(few))
            large.append(_in_process(many))
    ratio, growth = median(checks) / median(loads), median(large) / median(small)
    yield Row(
        work=f"`check` of {count:,} files, from spawn to exit",
        holdover=seconds(checks),
        peer=f"PyYAML's C loader: {seconds(loads)}",
        result=f"{ratio:.1f} times as long",
        goal=f"{_MOST_TIMES} or less",
        met=ratio <= _MOST_TIMES,
    )
    yield Row(
        work=f"`check` of {count * 10:,} files, without start-up",
        holdover=seconds(large),
        peer=f"a tenth of them: {seconds(small)}",
        result=f"{growth:.1f} times as long",
        goal=f"{_MOST_GROWTH} or less",
        met=growth <= _MOST_GROWTH,
    )


def measure_terraform(plan: Plan) -> Iterator[Row]:
    count, text = plan.size(1000), (SAMPLES / "terraform.tf").read_text()
    with TemporaryDirectory() as scratch:
        for number in range(count):
            path = Path(scratch, f"module-{number // 5}", f"{number}.tf")
            path.parent.mkdir(exist_ok=True)
            path.write_text(text if number % 10 else text.replace("market_type", "market_typ"))
        checks, parses = [], []
        for _ in range(plan.runs):
            checks.append(_command(Path(scratch), len(range(0, count, 10))))
            parses.append(_run(sys.executable, "-c", _PARSE_ALL, scratch)[0])
    ratio = median(checks) / median(parses)
    yield Row(
        work=f"`check` of {count:,} Terraform files, from spawn to exit",
        holdover=seconds(checks),
        peer=f"python-hcl2: {seconds(parses)}",
        result=f"{ratio:.2f} times as long",
        goal=f"{_MOST_TIMES} or less",
        met=ratio <= _MOST_TIMES,
    )


def _write(root: Path, count: int) -> int:
    """A folder for each cluster, and a mistake in every tenth folder. Returns how many."""
    samples = [path for path in sorted(SAMPLES.glob("*.yaml")) if path.name != "holdover.yaml"]
    mistakes = 0
    for number in range(count):
        cluster, kind = divmod(number, len(samples))
        text = samples[kind].read_text()
        if cluster % 10 == 0 and "capacityReservationID" in text:
            text = text.replace("capacityReservationID", "capacityReservationId", 1)
            mistakes += 1
        folder = root / f"cluster-{cluster}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / samples[kind].name).write_text(text)
    return mistakes


def _command(folder: Path, mistakes: int) -> float:
    took, output = _run(_HOLDOVER, "check", "--json", folder)
    result = json.loads(output)
    if len(result["findings"]) != mistakes or result["skipped"]:
        raise RuntimeError("check did not find exactly the mistakes that were planted")
    return took


def _run(*command: str | Path) -> tuple[float, bytes]:
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, check=False)
    took = time.perf_counter() - began
    if done.stderr:
        raise RuntimeError(done.stderr.decode())
    return took, done.stdout


def _in_process(folder: Path) -> float:
    began = time.perf_counter()
    check_paths([folder])
    return time.perf_counter() - began
