"""A classifier's accuracy over a set of images, and in each class."""

from collections import Counter
from collections.abc import Iterable

from natadv_core.data.sample import Record
from natadv_core.models.scorer import Scorer


def accuracy(classifier: Scorer, classified: Iterable[Record]) -> Record | None:
    """None without any image. Classes are in the model's order."""
    images, correct, names = Counter[int](), Counter[int](), classifier.classes.names
    for record in classified:
        images[truth := classifier.classes.index(str(record["label"]))] += 1
        correct[truth] += record["prediction"]["correct"]
    classes = [
        {"index": i, "label": names[i]} | _share(correct[i], images[i]) for i in sorted(images)
    ]
    return _share(correct.total(), images.total()) | {"classes": classes} if images else None


def _share(correct: int, images: int) -> Record:
    return {"images": images, "correct": correct, "accuracy": round(correct / images, 4)}
