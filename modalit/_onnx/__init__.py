"""A fitted classifier as an ONNX graph."""

from importlib.util import find_spec

if find_spec("onnx") is None:
    raise ImportError("to_onnx needs the package onnx. Install it with `pip install onnx`.")
