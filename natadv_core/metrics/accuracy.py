"""A classifier's accuracy over a set of images, and in each class."""

from collections import Counter

from natadv_core.data.sample import Record


class Accuracy:
    """Counts of images, and of correct readings, by true class."""

    def __init__(self, names: list[str]) -> None:
        self._names, self._images, self._correct = names, Counter[int](), Counter[int]()

    def add(self, truth: int, correct: bool) -> None:
        self._images[truth] += 1
        self._correct[truth] += correct

    def summary(self) -> Record | None:
        """None without any image. Classes are in the model's order."""
        if not self._images:
            return None
        classes = [
            {"index": truth, "label": self._names[truth]} | _share(self._correct[truth], images)
            for truth, images in sorted(self._images.items())
        ]
        return _share(self._correct.total(), self._images.total()) | {"classes": classes}


def _share(correct: int, images: int) -> Record:
    return {"images": images, "correct": correct, "accuracy": round(correct / images, 4)}
