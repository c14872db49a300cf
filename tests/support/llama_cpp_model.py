"""llama.cpp through llama-cpp-python's low-level API, which adds only the cost of a ctypes call."""

import ctypes
import logging
from collections.abc import Sequence
from pathlib import Path

import llama_cpp
import numpy as np
from numpy.typing import NDArray

logging.getLogger("llama-cpp-python").setLevel(logging.ERROR)


def quantize(source: Path, target: Path, kind: str) -> None:
    """What `llama-quantize SOURCE TARGET KIND` does."""
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
    if llama_cpp.llama_model_quantize(bytes(source), bytes(target), settings) != 0:
        raise RuntimeError(f"llama.cpp could not quantise {source} to {kind}")


class LlamaCppModel:
    """One model with one sequence. Close it, or leave it to the end of the process."""

    def __init__(
        self,
        path: Path,
        context_length: int,
        threads: int = 2,
        flash_attention: bool = False,
        repack: bool = True,
        *,
        float_cache: bool = False,
    ) -> None:
        llama_cpp.llama_backend_init()
        loading = llama_cpp.llama_model_default_params()
        loading.use_extra_bufts = repack
        self.model = llama_cpp.llama_model_load_from_file(bytes(path), loading)
        if not self.model:
            raise RuntimeError(f"llama.cpp could not load {path}")
        self.settings = settings = llama_cpp.llama_context_default_params()
        settings.n_threads = settings.n_threads_batch = threads
        settings.flash_attn_type = int(flash_attention)
        if float_cache:
            settings.type_k = settings.type_v = llama_cpp.GGML_TYPE_F32
        self.context: object = None
        self.start_context(context_length)
        self.batch_size = settings.n_batch
        self.vocabulary_size = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(self.model))

    def start_context(self, length: int) -> None:
        """An empty one, in place of the last."""
        if self.context:
            llama_cpp.llama_free(self.context)
        self.settings.n_ctx = length
        self.context = llama_cpp.llama_init_from_model(self.model, self.settings)
        if not self.context:
            raise RuntimeError(f"llama.cpp could not make a context of {length} tokens")

    def use_adapter(self, path: Path) -> None:
        adapter = llama_cpp.llama_adapter_lora_init(self.model, bytes(path))
        if not adapter:
            raise RuntimeError(f"llama.cpp could not load the adapter {path}")
        adapters, scales = (llama_cpp.llama_adapter_lora_p_ctypes * 1)(adapter), (ctypes.c_float * 1)(1)
        llama_cpp.llama_set_adapters_lora(self.context, adapters, 1, scales)

    def append(self, tokens: Sequence[int]) -> NDArray[np.float32]:
        """Runs the tokens, and returns the logits after the last."""
        for start in range(0, len(tokens), self.batch_size):
            part = tokens[start : start + self.batch_size]
            ids = (llama_cpp.llama_token * len(part))(*part)
            self._decode(llama_cpp.llama_batch_get_one(ids, len(part)))
        return self._logits(-1)

    def score(self, tokens: Sequence[int]) -> NDArray[np.float32]:
        """Runs up to one batch of tokens, and returns the logits after each."""
        ids = (llama_cpp.llama_token * len(tokens))(*tokens)
        wanted = np.ones(len(tokens), np.int8)
        batch = llama_cpp.llama_batch_get_one(ids, len(tokens))
        batch.logits = np.ctypeslib.as_ctypes(wanted)
        self._decode(batch)
        return np.stack([self._logits(position) for position in range(len(tokens))])

    def clear(self) -> None:
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(self.context), False)

    def rewind(self, length: int) -> None:
        if not llama_cpp.llama_memory_seq_rm(llama_cpp.llama_get_memory(self.context), 0, length, -1):
            raise RuntimeError(f"llama.cpp could not rewind to {length} tokens")

    def save_cache(self, path: Path) -> None:
        if not llama_cpp.llama_state_seq_save_file(self.context, bytes(path), 0, (llama_cpp.llama_token * 1)(), 0):
            raise RuntimeError(f"llama.cpp could not write {path}")

    def load_cache(self, path: Path) -> None:
        tokens, count = (llama_cpp.llama_token * 1)(), ctypes.byref(ctypes.c_size_t())
        if not llama_cpp.llama_state_seq_load_file(self.context, bytes(path), 0, tokens, 1, count):
            raise RuntimeError(f"llama.cpp could not read {path}")

    def close(self) -> None:
        llama_cpp.llama_free(self.context)
        llama_cpp.llama_model_free(self.model)

    def _decode(self, batch: object) -> None:
        if status := llama_cpp.llama_decode(self.context, batch):
            raise RuntimeError(f"llama_decode failed with status {status}")

    def _logits(self, position: int) -> NDArray[np.float32]:
        """A view that lasts until the model next runs."""
        return np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(self.context, position), (self.vocabulary_size,))
