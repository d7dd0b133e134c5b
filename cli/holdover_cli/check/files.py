"""Finds the files, reads each, and decides what to make of one that cannot be read."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from stat import S_ISDIR, S_ISREG

from holdover_cli.check.findings import Finding, Source
from holdover_cli.check.rules import Rule
from holdover_cli.check.suppressions import suppress
from holdover_cli.check.survey import Survey
from holdover_cli.check.templating import is_template
from holdover_cli.check.tools import holdover
from holdover_yaml.nodes import FileError, LimitError, decode, parse, read_bytes

_TERRAFORM = ".tf", ".tofu"
_SUFFIXES = ".yaml", ".yml", ".json", ".template", *_TERRAFORM
_NOT_ALWAYS_OURS = ".json", ".template"
_NEVER_YAML = ".sh", ".bash", ".ps1", ".tfvars", ".hcl"
_TEMPLATES = ".tftpl", ".tpl"
_GENERATOR = re.compile(r"\{\{|\{%|<%")  # Cookiecutter, Helm, Jinja and ERB, around HCL
_VARIABLE = re.compile(r"""\$\{([^{}\n"']*)\}""")
_OURS = re.compile(
    rb"eksctl\.io/|kops\.k8s\.io/|cluster\.x-k8s\.io/|karpenter\.(sh|k8s\.aws)/"
    rb"|eks\.amazonaws\.com/v|AWS::(EC2::LaunchTemplate|AutoScaling::|EKS::)"
    rb"|aws_(launch_template|autoscaling_group|eks_node_group)|_managed_node_group"
)


def check_paths(paths: Iterable[Path], ignored: Collection[Rule] = ()) -> list[Source]:
    survey = Survey()
    sources = [_read(path, named, survey) for path, named in _files(paths)]
    sources += survey.finish()
    for source in sources:
        suppress(source, ignored)
    return sources


def _files(paths: Iterable[Path]) -> Iterable[tuple[Path, bool]]:
    """Each file once, and whether the user named it."""
    found: dict[object, tuple[Path, bool]] = {}
    for given in paths:
        named = not given.is_dir()
        for path in [given] if named else _beneath(given):
            try:
                status = path.stat()
            except OSError:
                found[path] = path, named  # reading it will say why
                continue
            identity = status.st_dev, status.st_ino or path
            if named:
                found[identity] = path, named
            elif S_ISREG(status.st_mode) or S_ISDIR(status.st_mode):  # a pipe would block
                found.setdefault(identity, (path, named))
    return found.values()


def _beneath(folder: Path) -> Iterator[Path]:
    refused: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=refused.append):
        folders[:] = sorted(one for one in folders if one[0] != "." and one != "node_modules")
        above = Path(parent)
        yield from (above / name for name in sorted(names) if name.lower().endswith(_SUFFIXES))
    yield from (Path(error.filename) for error in refused)


def _read(path: Path, named: bool, survey: Survey) -> Source:
    source = Source(path)
    try:
        source.content = read_bytes(path)
        source.text = decode(path, source.content)
        if path.suffix.lower() in _TERRAFORM:
            survey.read_terraform(source)
            return source
        # The braces of `[${ZONE}]` are YAML's own. Brackets of the same width are not.
        roots = parse(path, _VARIABLE.sub(r"$(\1)", source.text))
    except FileError as error:
        _unreadable(source, named, error)
    else:
        if not survey.read(source, roots):
            source.skipped = "not a kind of file that is checked" if roots else "empty"
    return source


def _unreadable(source: Source, named: bool, error: FileError) -> None:
    line, past_limit = error.line or 1, isinstance(error, LimitError)
    ours = source.path.name.startswith("holdover") or _OURS.search(source.content)
    suffix = source.path.suffix.lower()
    if source.text.startswith("#!/") or (suffix in _NEVER_YAML and source.content):
        source.skipped = "not a kind of file that is checked"
    elif not past_limit and _is_unrendered(source, line):
        source.skipped = "a template; check what it renders"
    elif not (named or ours) and source.content and (past_limit or suffix in _NOT_ALWAYS_OURS):
        source.skipped = f"names none of the tools, and cannot be read: {error.problem}"
    else:
        source.unreadable = True
        rule = Rule.LIMIT_EXCEEDED if past_limit else Rule.UNREADABLE_FILE
        source.add(Finding(rule, line, 1, f"This file was not checked: {error.problem}.", ""))
        if not ours:
            source.text, source.lines = "", []  # it may be a Secret, so its line is not shown


def _is_unrendered(source: Source, line: int) -> bool:
    """Nothing renders `holdover.yaml`, though a chart may give a manifest that name."""
    suffix = source.path.suffix.lower()
    if source.path.name in holdover.NAMES and "apiVersion" not in source.text:
        return False
    if suffix in _TERRAFORM:
        return bool(_GENERATOR.search(source.line(line)))
    return bool(source.text) and (suffix in _TEMPLATES or is_template(source.lines[:line]))
