"""InferenceSession."""

import json
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import hearth
from hearth import _providers
from hearth._options import logger
from hearth._text import PathOrName
from hearth.onnxruntime._metadata import ModelMetadata, read_metadata, read_tensor_ports
from hearth.onnxruntime._options import RunOptions, SessionOptions

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[str, Any]]] | None
ProviderOptions: TypeAlias = Sequence[Mapping[str, Any]] | None

_TYPE_NAMES = {"float32": "float", "float64": "double"}


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


def _node_arg(port: hearth.Port, is_output: bool) -> NodeArg:
    """Hearth's ports have labels where ONNX has maps: after a ZipMap, and before a DictVectorizer."""
    tensor = f"tensor({_TYPE_NAMES.get(port.type, port.type)})"
    if not port.labels:
        return NodeArg(port.name, tensor, list(port.shape or ()))
    one_map = f"map({'string' if isinstance(port.labels[0], str) else 'int64'},{tensor})"
    return NodeArg(port.name, f"seq({one_map})" if is_output else one_map, [])


def _matrix_of(maps: Any, port: hearth.Port | None) -> Any:
    rows = [maps] if isinstance(maps, Mapping) else maps
    if not (port and port.labels) or not isinstance(rows, list) or not all(isinstance(row, Mapping) for row in rows):
        return maps
    return np.array([[row.get(label, 0) for label in port.labels] for row in rows], port.type)


def _maps_of(matrix: NDArray[Any], port: hearth.Port) -> Any:
    if not port.labels:
        return matrix
    return [dict(zip(port.labels, row, strict=True)) for row in matrix.reshape(-1, len(port.labels)).tolist()]


def _settings_by_provider(providers: Providers, options: ProviderOptions) -> dict[str, Mapping[str, Any]]:
    listed = [providers] if isinstance(providers, str) else list(providers or ())
    if options is not None and len(options) != len(listed):
        raise hearth.InvalidInputError("providers and provider_options must have the same length")
    given = zip(listed, options or [{}] * len(listed), strict=True)
    return dict((provider, own) if isinstance(provider, str) else provider for provider, own in given)


class InferenceSession:
    """Other keyword arguments, which onnxruntime lacks, are Hearth's options."""

    def __init__(
        self,
        path_or_bytes: PathOrName | bytes,
        sess_options: SessionOptions | None = None,
        providers: Providers = None,
        provider_options: ProviderOptions = None,
        *,
        disabled_optimizers: object = None,
        enable_fallback: object = None,
        read_config_from_model: object = None,
        **options: Any,
    ) -> None:
        self._source = path_or_bytes if isinstance(path_or_bytes, bytes) else Path(path_or_bytes).absolute()
        self._session_options = chosen = sess_options or SessionOptions()
        self._options = {"threads": chosen.intra_op_num_threads or None, "profile": chosen.enable_profiling} | options
        if chosen.optimized_model_filepath:
            logger.warning("Hearth does not save optimised models; ignoring optimized_model_filepath")
        self.set_providers(providers, provider_options)

    def set_providers(self, providers: Providers = None, provider_options: ProviderOptions = None) -> None:
        """Opens the model again. The CPU is always the last resort."""
        settings = _settings_by_provider(providers, provider_options)
        entries = [_providers.entry_of(name, own) for name, own in settings.items()]
        defaults = {"provider": list(dict.fromkeys([*entries, "cpu"])), "tier": "exported"}
        model = hearth.Model(self._source, **(defaults | self._options))
        self._model, self._session, self._provider_settings = model, model.session(), settings
        ports = (self._session.inputs, self._session.outputs)
        # A tensor has labels too if it goes straight into a ZipMap, or comes straight from a DictVectorizer.
        has_labels = any(port.labels for side in ports for port in side)
        plain = read_tensor_ports(self._source) if has_labels and self._is_onnx_file() else set()
        self._inputs, self._outputs = (
            {port.name: replace(port, labels=None) if port.name in plain else port for port in side} for side in ports
        )

    def _is_onnx_file(self) -> bool:
        is_file = isinstance(self._source, bytes) or self._source.is_file()
        return is_file and self._model.describe()["format"] == "onnx"

    def get_providers(self) -> list[str]:
        names = dict.fromkeys([*_providers.in_use(self._model.describe()), "cpu"])
        return [_providers.spelling_of(name) + _providers.SUFFIX for name in names]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        given = self._provider_settings
        return {name: {key: str(value) for key, value in given.get(name, {}).items()} for name in self.get_providers()}

    def get_session_options(self) -> SessionOptions:
        return self._session_options

    def get_inputs(self) -> list[NodeArg]:
        return [_node_arg(port, is_output=False) for port in self._inputs.values()]

    def get_outputs(self) -> list[NodeArg]:
        return [_node_arg(port, is_output=True) for port in self._outputs.values()]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """Hearth takes every initializer as a constant."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        if not self._is_onnx_file():
            raise hearth.UnsupportedError("only an .onnx file has this metadata")
        return read_metadata(self._source)

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: RunOptions | None = None
    ) -> list[Any]:
        if run_options and run_options.terminate:
            raise hearth.CancelledError("the run options have `terminate` set")
        names = output_names or list(self._outputs)
        inputs = {name: _matrix_of(value, self._inputs.get(name)) for name, value in input_feed.items()}
        results = self._session.run(inputs, names)
        return [_maps_of(results[name], self._outputs[name]) for name in names]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Calls callback(results, user_data, error) on another thread. `error` is "" on success."""

        def run() -> None:
            try:
                results, message = self.run(output_names, input_feed, run_options), ""
            except Exception as error:
                results, message = [], str(error)
            callback(results, user_data, message)

        threading.Thread(target=run, name="hearth").start()

    def end_profiling(self) -> str:
        """Writes the trace's events, and returns the file's name; "" unless profiling is enabled."""
        if not self._options["profile"]:
            return ""
        name = f"{self._session_options.profile_file_prefix}_{time.strftime('%Y-%m-%d_%H-%M-%S')}.json"
        Path(name).write_text(json.dumps(self._model.profile("trace")["traceEvents"]))
        return name
