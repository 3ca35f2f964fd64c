"""The scripts that a user would otherwise write: python benchmarks/baselines.py NAME PATH..."""

import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image


def files(folder):
    return sorted(path for path in Path(folder).rglob("*") if path.suffix in (".png", ".jpg"))


def pixels(path):
    return np.asarray(Image.open(path).convert("RGB"))


def classify(folder):
    """The bundled classifier's architecture in eager torch, in batches of 64."""
    import torch

    from natadv_models.classifier.network import SignNet

    network, paths = SignNet(43).eval(), files(folder)
    for start in range(0, len(paths), 64):
        images = [Image.open(p).convert("RGB").resize((40, 40)) for p in paths[start : start + 64]]
        with torch.inference_mode():
            print(network(torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2) / 255).argmax(1))


def explain(folder):
    """Captum's occlusion, with as many windows, on the same architecture."""
    import torch
    from captum.attr import Occlusion

    from natadv_models.classifier.network import SignNet

    occlusion = Occlusion(SignNet(43).eval())
    for path in files(folder):
        image = np.array(Image.open(path).convert("RGB").resize((40, 40)))
        batch = torch.from_numpy(image).permute(2, 0, 1)[None] / 255
        print(occlusion.attribute(batch, (3, 14, 14), (3, 2, 2), 0.5, 0, None, 64).sum())


def purify(folder):
    """The purifier's architecture in eager torch, writing PNGs with Pillow."""
    import torch

    from natadv_models.purifier.network import PurifierNet

    network = PurifierNet().eval()
    for path in files(folder):
        image = Image.open(path).convert("RGB")
        small, colours = (
            torch.from_numpy(np.array(x))[None] / 255 for x in (image.resize((64, 64)), image)
        )
        down, across = (torch.linspace(0, 1, side)[None] for side in image.size[::-1])
        with torch.inference_mode():
            clean = network(small.permute(0, 3, 1, 2), down, across, colours)
        Image.fromarray((clean[0] * 255).byte().numpy()).save(sys.stdout.buffer, "PNG")


def mask(folder):
    """OpenCV's GrabCut, started from a box just inside the crop."""
    import cv2

    for path in files(folder):
        image = pixels(path)
        box = (2, 2, image.shape[1] - 4, image.shape[0] - 4)
        print(cv2.grabCut(image, None, box, None, None, 3, cv2.GC_INIT_WITH_RECT)[0].sum())


def edges(before, after):
    """scikit-image's Canny and Sobel, on both images of each pair."""
    from skimage import color, feature, filters

    for path in [*files(before), *files(after)]:
        grey = color.rgb2gray(pixels(path))
        found = feature.canny(grey)
        angles = np.arctan2(filters.sobel_h(grey), filters.sobel_v(grey))
        print(found.sum(), angles[found].sum(), grey[found].sum(), np.argwhere(found).sum(0))


def compare(before, after):
    """scikit-image's SSIM and PSNR: two of compare's seven measures."""
    from skimage.metrics import peak_signal_noise_ratio, structural_similarity

    clean = {path.stem: path for path in files(before)}
    for path in files(after):
        pair = [pixels(clean[path.stem]), pixels(path)]
        similarity = structural_similarity(*pair, channel_axis=2, gaussian_weights=True)
        print(similarity, peak_signal_noise_ratio(*pair))


def fid(first, second):
    """clean-fid's method: eager torch, then sqrtm. Prints FID, and the seconds per resample."""
    import torch
    from scipy.linalg import sqrtm

    from natadv_core.metrics.feature_extractor import PUBLISHED
    from natadv_core.models.preprocess import InputFormat, Preprocessor
    from natadv_models.export.feature_graphs import Clip, clip_name

    clip, network = PUBLISHED["clip"], Clip().eval()
    stored, names = clip.weights.tensors(None), {clip_name(n): n for n in network.state_dict()}
    network.load_state_dict({names[k]: torch.from_numpy(v) for k, v in stored.items()}, False)
    prepare = Preprocessor(clip.spec, InputFormat("nchw", "float32", None, 3, (224, 224)))

    @torch.inference_mode()
    def features(folder):
        images = torch.from_numpy(
            prepare.tensor([prepare.shrink(pixels(p)) for p in files(folder)])
        )
        return torch.cat([network(batch) for batch in images.split(32)]).double().numpy()

    def distance(a, b):
        cov_a, cov_b = np.cov(a.T), np.cov(b.T)
        trace = np.trace(cov_a + cov_b - 2 * sqrtm(cov_a @ cov_b).real)
        return np.sum((a.mean(0) - b.mean(0)) ** 2) + trace

    a, b, rng = features(first), features(second), np.random.default_rng(0)
    start = time.perf_counter()
    values = [distance(a, b)] + [
        distance(rng.choice(a, len(a)), rng.choice(b, len(b))) for _ in range(19)
    ]
    print(values[0], (time.perf_counter() - start) / 20)


if __name__ == "__main__":
    {f.__name__: f for f in (classify, explain, purify, mask, edges, compare, fid)}[sys.argv[1]](
        *sys.argv[2:]
    )
