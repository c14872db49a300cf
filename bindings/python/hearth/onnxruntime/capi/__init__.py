"""Where onnxruntime keeps its exceptions."""

from hearth.onnxruntime.capi import onnxruntime_pybind11_state

__all__ = ["onnxruntime_pybind11_state"]
