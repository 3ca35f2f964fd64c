import hashlib
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import save

from natadv_core.errors import InputError, RunError
from natadv_core.metrics import lpips
from natadv_core.runtime.pretrained import Pretrained, configure_hub

CONTENT = save({"visual.w": np.ones(3, np.float32), "text.w": np.ones(2, np.float32)})
WEIGHTS = Pretrained(
    "some/model",
    "w.safetensors",
    "abc",
    hashlib.sha256(CONTENT).hexdigest(),
    ("visual.",),
    "`weights=`",
)


def test_a_broken_cached_file_is_fetched_again(monkeypatch):
    def download(repository, file, revision, force_download):
        Path(file).write_bytes(CONTENT if force_download else CONTENT[:-4])
        return file

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert {k: v.tolist() for k, v in WEIGHTS.tensors(None).items()} == {"visual.w": [1, 1, 1]}


def test_a_cut_off_local_file_is_refused():
    Path("w.safetensors").write_bytes(CONTENT[:-4])
    with pytest.raises(InputError, match="cut off"):
        WEIGHTS.tensors(Path("w.safetensors"))


def test_lpips_heads_are_downloaded_once_and_checked(monkeypatch):
    source = Path("vgg.pth").absolute()
    monkeypatch.setattr(lpips, "find_spec", lambda name: None)
    monkeypatch.setattr(lpips, "HEADS_URL", source.as_uri())
    monkeypatch.setattr(lpips, "HEADS_SHA256", hashlib.sha256(b"heads").hexdigest())
    with pytest.raises(RunError, match="lpips_heads="):
        lpips._fetch_heads()
    source.write_bytes(b"other")
    with pytest.raises(InputError, match="another file"):
        lpips._read_heads(lpips._fetch_heads())
    source.write_bytes(b"heads")
    lpips._fetch_heads()
    source.unlink()
    assert lpips._fetch_heads().read_bytes() == b"heads"


def test_a_mirrors_endless_timeout_is_one_that_a_socket_takes(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    configure_hub()
    assert 3600 < huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT < 2**31 / 1000
