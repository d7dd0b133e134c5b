import re
from pathlib import Path
from textwrap import dedent

import pytest

from holdover.model.job_kinds import JOB_KINDS
from holdover_yaml.config import load_config

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *MANUAL]
CONFIGS = {
    f"{page.name}-{number}": block
    for page in PAGES
    for number, block in enumerate(
        map(dedent, re.findall(r"^ *```yaml\n(.*?)^ *```", page.read_text(), re.M | re.S))
    )
    if re.search(r"^(mode|groups):", block, re.M) and not re.search(r"^lasts:", block, re.M)
}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", CONFIGS)
def test_every_config_shown_loads(name, tmp_path):
    text = CONFIGS[name]
    if not re.search(r"^mode:", text, re.M):  # a page may show the groups alone
        clusters = sorted(set(re.findall(r"cluster: (\S+)", text)))
        text = f"mode: act\nclusters: {[{'name': one} for one in clusters]}\n{text}"
    (tmp_path / "holdover.yaml").write_text(text)

    assert load_config(tmp_path / "holdover.yaml").groups


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()

    assert [page.name for page in MANUAL if f"docs/{page.name}" not in readme] == []


def test_every_kind_of_notice_is_documented():
    doctors = {"doctor", "probes.py"}  # doctor's findings look like notices, but are not
    paths = [path for path in (ROOT / "functions").rglob("*.py") if doctors.isdisjoint(path.parts)]
    source = "".join(path.read_text() for path in paths)
    kinds = set(re.findall(r'"([a-z-]+)",\s+"(?:info|warning|critical)"', source))
    page = (ROOT / "docs" / "notifications.md").read_text()

    assert len(kinds) > 25
    assert {kind for kind in kinds if f"`{kind}`" not in page} == set()


def test_the_table_of_job_kinds_is_the_codes():
    rows = (f"| {one.kind} | `{one.group}` | `{one.field}` | {one.source} |" for one in JOB_KINDS)

    assert (
        "\n".join(("|---|---|---|---|", *rows, "\n"))
        in (ROOT / "docs/training-jobs.md").read_text()
    )
