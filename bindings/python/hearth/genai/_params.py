"""GenAI's search options, and what they are in Hearth's terms."""

from numbers import Real
from typing import Any

import numpy as np

import hearth
from hearth.genai._model import Model

_DEFAULTS: dict[str, float | bool] = {
    "batch_size": 1,
    "chunk_size": 0,
    "diversity_penalty": 0.0,
    "do_sample": False,
    "early_stopping": True,
    "length_penalty": 1.0,
    "max_length": 0,
    "min_length": 0,
    "no_repeat_ngram_size": 0,
    "num_beams": 1,
    "num_return_sequences": 1,
    "past_present_share_buffer": False,
    "random_seed": -1,
    "repetition_penalty": 1.0,
    "temperature": 1.0,
    "top_k": 50,
    "top_p": 0.0,
}
_SAME_MEANING = (
    *("early_stopping", "length_penalty", "no_repeat_ngram_size", "num_beams", "num_return_sequences"),
    "repetition_penalty",
)


class GeneratorParams:
    def __init__(self, model: Model) -> None:
        self._search = dict(_DEFAULTS)
        self._guidance: dict[str, str] = {}
        from_file = model._config._settings.get("search", {})
        self.set_search_options(**{name: value for name, value in from_file.items() if name in _DEFAULTS})
        self._search["max_length"] = self._search["max_length"] or model._context_length

    def set_search_options(self, **options: float | bool) -> None:
        for name, value in options.items():
            if name not in _DEFAULTS:
                raise hearth.InvalidInputError(f"unknown search option {name}; use one of {', '.join(_DEFAULTS)}")
            if not isinstance(value, Real | np.bool_):
                raise hearth.InvalidInputError(f"the search option {name} takes a number or a bool, not {value!r}")
            self._search[name] = type(_DEFAULTS[name])(value)

    def get_search_options(self) -> dict[str, float | bool]:
        return {name: value if isinstance(value, bool) else float(value) for name, value in self._search.items()}

    def set_guidance(self, type: str, data: str, enable_ff_tokens: bool = False) -> None:
        """`type` is "json_schema" or "regex". Fast-forwarding only affects speed, and is not done."""
        if type and type not in ("json_schema", "regex"):
            raise hearth.UnsupportedError(f"guidance of the type {type} is not supported; use json_schema or regex")
        self._guidance = {type: data} if type and data else {}

    def _check(self, context_length: int) -> None:
        search = self._search
        if not 0 < search["max_length"] <= context_length:
            raise hearth.InvalidInputError(f"max_length ({search['max_length']}) must be from 1 to {context_length}")
        if not 1 <= search["batch_size"] <= 256:
            raise hearth.InvalidInputError(f"batch_size ({search['batch_size']}) must be from 1 to 256")
        if search["num_return_sequences"] > search["num_beams"]:
            raise hearth.InvalidInputError("num_return_sequences must not be above num_beams")

    def _call_options(self, row: int, padding: int) -> dict[str, Any]:
        """Each is given, so that none comes from the model's other files, which GenAI does not read."""
        search = self._search
        top_k, top_p, seed = search["top_k"], search["top_p"], search["random_seed"]
        max_length = max(1, search["max_length"] - padding)
        samples = search["do_sample"] and top_k != 1 and search["temperature"] != 0 and bool(top_k or top_p)
        return {name: search[name] for name in _SAME_MEANING} | {
            "do_sample": samples,
            "temperature": search["temperature"] if samples else 1,
            "top_k": top_k,
            "top_p": top_p if 0 < top_p < 1 else 1,
            "min_p": 0,
            "diversity_penalty": 0,
            "num_beam_groups": 1,
            "max_length": max_length,
            "min_length": min(max(0, search["min_length"] - padding), max_length),
            "seed": seed + row if seed >= 0 else None,
            **self._guidance,
        }
