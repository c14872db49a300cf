"""genai_config.json, the model that it describes, and its adapters."""

import copy
import json
import os
import threading
from pathlib import Path
from typing import Any

import hearth
from hearth import _providers
from hearth._hub import path_of
from hearth._text import PathOrName

# What an overlay may change in "model". The rest describes the graph, which Hearth reads from the file.
_CHANGEABLE = ("context_length", "type", "decoder.session_options", "decoder.run_options")


def _merge(settings: dict[str, Any], changes: dict[str, Any], place: str = "") -> None:
    for key, value in changes.items():
        old, name = settings.get(key), f"{place}{key}"
        if isinstance(value, dict) and isinstance(old, dict | None):
            _merge(settings.setdefault(key, {}), value, f"{name}.")
            continue
        is_fixed = name.startswith("model.") and not name.removeprefix("model.").startswith(_CHANGEABLE)
        if is_fixed and value != old and not key.endswith("_token_id"):
            raise hearth.UnsupportedError(f"an overlay cannot change {name}; edit genai_config.json instead")
        if name == "model.eos_token_id" and isinstance(value, list) and old is not None:
            value = [*(old if isinstance(old, list) else [old]), *value]
        settings[key] = value


class Config:
    """A GenAI folder's settings. Any other model or hub name will do too, and has none."""

    def __init__(self, path: PathOrName) -> None:
        self._path = Path(path_of(path))
        file = (self._path.parent if self._path.suffix == ".onnx" else self._path) / "genai_config.json"
        if not self._path.exists():
            raise hearth.NotFoundError(f"there is no model at {self._path}")
        self._is_genai = file.is_file()
        try:
            self._settings: dict[str, Any] = json.loads(file.read_bytes()) if self._is_genai else {}
            self._providers = self._named_providers(self._settings)
        except (ValueError, AttributeError, TypeError) as error:
            raise hearth.DamagedError(f"{file} is not a GenAI configuration: {error}") from None
        self._provider_settings = dict(self._providers)
        self._demands_provider = False

    @staticmethod
    def _named_providers(settings: dict[str, Any]) -> dict[str, dict[str, str]]:
        entries = _session_options(settings).get("provider_options", [])
        return {_providers.name_of(name): dict(values) for entry in entries for name, values in entry.items()}

    def clear_providers(self) -> None:
        self._providers.clear()

    def append_provider(self, provider: str) -> None:
        name = _providers.name_of(provider)
        self._providers[name] = self._provider_settings.setdefault(name, {})
        self._demands_provider = True

    def set_provider_option(self, provider: str, option: str, value: str) -> None:
        self.append_provider(provider)
        self._providers[_providers.name_of(provider)][option] = value

    def overlay(self, text: str) -> None:
        merged = copy.deepcopy(self._settings)
        try:
            changes = json.loads(text)
            _merge(merged, changes)
            providers = self._named_providers(changes)
        except (ValueError, AttributeError, TypeError) as error:
            raise hearth.InvalidInputError(f"an overlay must be JSON like genai_config.json: {error}") from None
        self._settings = merged
        for name, values in providers.items():
            self._providers[name] = self._provider_settings[name] = self._provider_settings.get(name, {}) | values

    def _options(self) -> dict[str, Any]:
        entries = [_providers.entry_of(_providers.spelling_of(name), own) for name, own in self._providers.items()]
        return {
            "provider": entries or "cpu",
            "threads": _session_options(self._settings).get("intra_op_num_threads") or None,
            # As in GenAI on the CPU, so that a float model's greedy text is the same.
            "kv_type": "f32" if self._is_genai and set(entries) <= {"cpu"} else None,
        }


def _session_options(settings: dict[str, Any]) -> dict[str, Any]:
    return dict(settings.get("model", {}).get("decoder", {}).get("session_options", {}))


class Model:
    """The keyword arguments, which GenAI lacks, are Hearth's options."""

    def __init__(self, config: Config | PathOrName, **options: Any) -> None:
        self._config = copy.deepcopy(config) if isinstance(config, Config) else Config(config)
        self._path, self._options = self._config._path.absolute(), self._config._options() | options
        self._lock = threading.Lock()
        self._adapter_count = 0
        self._opened = hearth.Model(self._path, **self._options)
        self._description = self._opened.describe()
        wanted, used = set(self._config._providers), _providers.in_use(self._description)
        if self._config._demands_provider and wanted and wanted.isdisjoint(used) and "provider" not in options:
            reasons = (f"{skipped['provider']}: {skipped['reason']}" for skipped in self._description["fallbacks"])
            raise hearth.DeviceError(f"no provider is available ({'; '.join(reasons)}); clear them to use the CPU")

    @property
    def type(self) -> str:
        return str(self._config._settings.get("model", {}).get("type") or self._description["architecture"])

    @property
    def device_type(self) -> str:
        return _providers.spelling_of(_providers.in_use(self._description)[0])

    @property
    def _context_length(self) -> int:
        own = self._description["context_length"] or 1 << 30
        return int(min(own, self._config._settings.get("model", {}).get("context_length") or own))

    def _add_adapter(self, path: PathOrName) -> str:
        """Adapters are part of a model's graph, so it is opened again. Generators keep the one that they have."""
        with self._lock:
            self._adapter_count += 1
            name = str(self._adapter_count)
            self._reopen({**self._options.get("adapter", {}), name: Path(path).absolute()})
        return name

    def _remove_adapter(self, name: str) -> None:
        with self._lock:
            self._reopen({other: path for other, path in self._options["adapter"].items() if other != name})

    def _reopen(self, adapters: dict[str, Path]) -> None:
        options = self._options | {"adapter": adapters}
        self._opened, self._options = hearth.Model(self._path, **options), options


class Adapters:
    """LoRA adapters, as PEFT folders or GGUF files."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._names: dict[str, str] = {}  # the model's own, by the caller's

    def load(self, path: PathOrName, name: str) -> None:
        if name in self._names:
            raise hearth.InvalidInputError(f"the adapter {name!r} is already loaded")
        if os.fspath(path).endswith(".onnx_adapter"):
            raise hearth.UnsupportedError(".onnx_adapter files are not read; name the PEFT folder that it came from")
        self._names[name] = self._model._add_adapter(path)

    def unload(self, name: str) -> None:
        self._model._remove_adapter(self._find(name))
        del self._names[name]

    def _find(self, name: str) -> str:
        if name not in self._names:
            raise hearth.InvalidInputError(f"no adapter is loaded as {name!r}")
        return self._names[name]
