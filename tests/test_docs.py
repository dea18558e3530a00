"""Every Python example and every `$ jaxgreedy` line in the docs runs, each page in a new folder."""

import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_examples_run(page, tmp_path, monkeypatch, command, samples):
    matplotlib.use("agg")
    shutil.copy(samples / "ostia_monthly.nc", tmp_path)
    monkeypatch.chdir(tmp_path)
    scope = {}
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(text, page.name, "exec"), scope)
        for line in re.findall(r"^\$ jaxgreedy (.*)", text, re.MULTILINE):
            status, _, err = command(*shlex.split(line, comments=True))
            assert status == 0, err


def test_the_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
