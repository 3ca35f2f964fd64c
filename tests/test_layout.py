"""The code keeps the shape that docs/architecture.md describes."""

import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from tests.support import ROOT

CORE = sorted((ROOT / "natadv_core").rglob("*.py"))
SOURCE = [*CORE, *(ROOT / "cli").rglob("*.py"), *(ROOT / "models").rglob("*.py")]
CLASSES = [
    node
    for path in SOURCE
    for node in ast.parse(path.read_text()).body
    if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
]


def test_imports_go_one_way():
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "2 kept, 0 broken" in done.stdout, done.stdout


def test_each_public_class_is_explained_and_has_a_name_of_its_own():
    assert [node.name for node in CLASSES if not ast.get_docstring(node)] == []
    assert [
        name for name, count in Counter(node.name for node in CLASSES).items() if count > 1
    ] == []


def test_the_core_names_no_flag():
    flags = re.compile(r"(?<![\w-])--(?!no-deps)[a-z]")  # that one is pip's
    named = [path.name for path in CORE if flags.search(path.read_text())]
    assert named == ["foreign_models.py"]  # it quotes the commands of converters
