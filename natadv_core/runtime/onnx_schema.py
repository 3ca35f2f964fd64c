"""ONNX's protobuf classes, without the rest of the onnx package, which takes 0.7 s to import."""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import TYPE_CHECKING, Any

__all__ = ["onnx"]

if TYPE_CHECKING:
    import onnx
elif (onnx := sys.modules.get(_name := "onnx.onnx_ml_pb2")) is None:
    _spec: Any = PathFinder.find_spec(_name, find_spec("onnx").submodule_search_locations)
    onnx = sys.modules[_name] = module_from_spec(_spec)  # a later `import onnx` then shares it
    _spec.loader.exec_module(onnx)
