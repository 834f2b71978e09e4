"""The README and the manual: their links, and their commands and snippets as a new user would run them."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Whole test runs and benchmarks take minutes to hours, and CI and their own pages account for them.
TOO_LONG = re.compile(
    r"^(\./run pytest(?!.* -k fifo|.*test_fifo)|bash \.ci/run|\./run python (bench/|.*coverage --run)).*$", re.MULTILINE
)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in [*PAGES, *(ROOT / "docs").glob("*/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_commands_are_marked_so_that_they_get_run():
    assert not [page.name for page in PAGES if "\n\n```\n./run" in page.read_text()]


@pytest.mark.long
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_as_written(page, tmp_path):
    """In order, in a folder that looks like the checkout. Each Python snippet may use the names of those before it."""
    for name in ("run", "scripts", "docs", "pyproject.toml", "src", "tests", "verif"):
        (tmp_path / name).symlink_to(ROOT / name)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    steps = [
        text
        if language == "python"
        else f"__import__('subprocess').run(['bash', '-exc', {TOO_LONG.sub('', text)!r}], check=True)"
        for language, text in blocks
    ]
    (tmp_path / "page.py").write_text("\n".join(steps))
    subprocess.run(["./run", "python", "page.py"], cwd=tmp_path, env=environment, check=True)
