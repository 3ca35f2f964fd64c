"""The manual stays true."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, natadv

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)


@pytest.mark.parametrize("code", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_python_examples_run(code):
    if "torch" in code:
        pytest.importorskip("torchvision")
    assert "assert " in code
    Path("example.py").write_text(code)
    subprocess.run([sys.executable, Path("example.py").absolute()], cwd=ROOT, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], anchor


def test_the_command_reference_is_current_and_every_command_has_an_example():
    page = runpy.run_path(str(ROOT / "docs/reference.py"))["reference"]()
    assert page == (ROOT / "docs/commands.md").read_text(), "see docs/reference.py"
    for name, example in re.findall(r"## (.*)\n\n.*\n\n```sh\n(.*)", page):
        assert f"natadv {name}" in example


def test_help_lists_the_choices_of_an_option():
    assert b"auto|cpu|cuda" in natadv("classify", "--help").stdout
