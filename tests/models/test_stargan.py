"""The paper's networks, against figures from its authors' layout."""

import zlib
from pathlib import Path

import numpy as np
import pytest

from tests.support import STOP, natadv, refusal

torch = pytest.importorskip("torch")

from natadv_core.models.wear_generator import WearGenerator  # noqa: E402
from natadv_core.runtime.session import Runtime  # noqa: E402
from natadv_models.wear.stargan import StarGan  # noqa: E402
from natadv_models.wear.stargan_checkpoint import from_authors  # noqa: E402

FIRST_OF_STYLE = [-0.43899, 0.40774, 0.45163, -0.26269, -0.43843, -1.0744, 0.78452, 0.55601]
RED_PIXELS = [
    [-0.60385, -0.36377, -0.81457, -0.63978],
    [-1.04756, -0.76783, -0.47636, -0.41004],
    [-1.32912, -0.43524, -0.86422, -0.61641],
    [-1.01817, -0.76095, -0.87456, -0.57501],
]


def seeded(network, prefix=""):
    def tensor(name, shape):
        values = np.random.default_rng(zlib.crc32(name.encode())).standard_normal(shape)
        return torch.tensor(values / (np.prod(shape[1:]) ** 0.5 if len(shape) > 1 else 2)).float()

    return {prefix + n: tensor(n, tuple(t.shape)) for n, t in network.state_dict().items()}


def authors_checkpoint(size, widest, prefix=""):
    with torch.device("meta"):
        model = StarGan(size, widest)
    return {
        "generator": seeded(model.generator, prefix),
        "mapping_network": seeded(model.mapping, prefix),
    }


def test_the_full_size_networks_give_the_reference_outputs():
    model = from_authors(authors_checkpoint(256, 512))
    noise = torch.tensor(np.random.default_rng(1).standard_normal((1, 16))).float()
    image = torch.tensor(np.random.default_rng(0).uniform(-1, 1, (1, 3, 256, 256))).float()
    with torch.no_grad():
        style = model.mapping(noise, 1)
        pixels = model.generator(image, style)[0, 0, 32::64, 32::64]
    np.testing.assert_allclose(style[0, :8], FIRST_OF_STYLE, atol=1e-4)
    np.testing.assert_allclose(pixels, RED_PIXELS, atol=1e-3)


def test_an_authors_checkpoint_is_converted_and_runs_as_it_does_in_torch():
    content = authors_checkpoint(64, 16, prefix="module.")
    torch.save(content, "nets_ema.ckpt")
    natadv("export", "nets_ema.ckpt", "-o", "paper.onnx", "--worn-domain", "0")
    generator, model = WearGenerator(Runtime(), Path("paper.onnx")), from_authors(content)
    noise, images = torch.randn(3, 16), torch.rand(3, 3, 64, 64) * 2 - 1
    style = generator.part("mapping").run({"noise": noise.numpy()})[0]
    (features,) = generator.part("encoder").run({"images": images.numpy()})
    (worn,) = generator.painter.run({"features": features, "style": style})
    expected = model.generator(images, model.mapping(noise, 0)).detach()
    np.testing.assert_allclose(worn, expected, atol=2e-3)
    assert "no style network" in refusal(
        "damage", STOP, "--generator", "paper.onnx", "--like", STOP
    )


def test_another_layout_is_refused():
    content = authors_checkpoint(64, 16)
    content["generator"]["hpf.filter"] = torch.zeros(3, 3)
    torch.save(content, "faces.ckpt")
    assert "not the wear paper's" in refusal("export", "faces.ckpt", "-o", "x.onnx")


def test_a_checkpoint_cannot_run_code():
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("sprung"),)

    torch.save({"generator": Trap(), "mapping_network": {}}, "trap.ckpt")
    assert "no natadv checkpoint" in refusal("export", "trap.ckpt", "-o", "x.onnx")
    assert not Path("sprung").exists()
