"""Optional dependencies."""

from importlib.util import find_spec

from natadv_core.errors import RunError

_TRAIN = ("torch", "onnxscript", "timm", "captum")


def require_train_extra() -> None:
    if missing := [name for name in _TRAIN if find_spec(name) is None]:
        raise RunError(
            f"this command needs {', '.join(missing)}; "
            "in natadv's source folder, run: pip install '.[train]'"
        )
