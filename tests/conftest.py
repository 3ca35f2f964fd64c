import os
import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support", "tests.checking")
# A shell's background job ignores SIGINT, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ["OMP_NUM_THREADS"] = "1"  # the tests already fill every core, and torch's threads spin

_DATA = Path(os.environ["NATADV_DATA"]).resolve() if os.environ.get("NATADV_DATA") else None


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NATADV_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def data():
    if _DATA is None:
        pytest.skip("set NATADV_DATA to the folder of real signs and models")
    return _DATA
