"""Samples that give no finding, and ways to spoil and check them."""

from pathlib import Path

from holdover_cli.check.files import check_paths

SAMPLES = Path(__file__).with_name("samples")


def sample(name, *swaps):
    """`swaps` are pairs of old text, which must be there, and what takes its first place."""
    text = next(SAMPLES.glob(f"{name}.*")).read_text()
    for old, new in zip(swaps[::2], swaps[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text


def write(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def findings(*paths):
    return [finding for source in check_paths(paths) for finding in source.findings]


def rules(*paths):
    return [finding.rule.id for finding in findings(*paths)]


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1
