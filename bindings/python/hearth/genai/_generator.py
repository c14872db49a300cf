"""GenAI's generator, over one of Hearth's for each row of the batch."""

import copy
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

import hearth
from hearth._interrupt import interruptible
from hearth._tensors import token_array
from hearth.genai._model import Adapters, Model
from hearth.genai._params import GeneratorParams
from hearth.genai._tokenizer import SpecialIds, Tensor, array_in

T = TypeVar("T")


class _Row:
    def __init__(self, own: hearth.Generator) -> None:
        self.own = own
        self.tokens: list[int] = []  # as GenAI shows them: with padding, which `own` never sees
        self.padding = self.next_token = 0
        self.has_ended = False
        self.chosen: int | None = None  # kept if the step is cancelled for other rows


class Generator:
    def __init__(self, model: Model, params: GeneratorParams) -> None:
        params._check(model._context_length)
        self._model, self._opened, self._params = model, model._opened, copy.deepcopy(params)
        self._ids = SpecialIds(model._config, None if model._config._is_genai else self._opened.tokenizer)
        self._max_length, self._beams = int(params._search["max_length"]), int(params._search["num_beams"])
        self._adapter: str | None = None
        self._rows = [_Row(self._open(row)) for row in range(int(params._search["batch_size"]))]
        self._pool = ThreadPoolExecutor(len(self._rows), "hearth") if len(self._rows) > 1 else None
        self._length = self._last_fed = 0
        self._is_done = self._is_terminated = self._is_rewound = False

    def _open(self, row: int, padding: int = 0) -> hearth.Generator:
        return self._opened.generator(use_adapter=self._adapter, **self._params._call_options(row, padding))

    def _each_row(self, work: Callable[[_Row], T]) -> list[T]:
        """Rows that ask at the same time share the model's steps."""
        for row in self._rows:
            row.own._withdraw_cancel()
        self._require_running()
        pool = self._pool
        if pool is None:
            return [work(self._rows[0])]

        def together() -> list[T]:
            calls = [pool.submit(work, row) for row in self._rows]
            wait(calls)
            return [call.result() for call in calls]

        return interruptible(together, self._cancel)

    def _cancel(self) -> None:
        for row in self._rows:
            row.own.cancel()

    def _require_running(self) -> None:
        if self._is_terminated:
            raise hearth.CancelledError('the session is terminated; set "terminate_session" to "0" to go on')

    def _require_tokens(self) -> None:
        self._require_running()
        if self._is_rewound:
            # GenAI feeds the token that followed the cut again.
            self.append_tokens([row.next_token for row in self._rows])
        if not self._length:
            raise hearth.InvalidInputError("the generator has no tokens; call append_tokens first")

    def append_tokens(self, tokens: Tensor | ArrayLike) -> None:
        """Reads them at once. A batch is [batch_size, tokens], padded on the right."""
        self._require_running()
        flat = token_array(array_in(tokens).ravel())
        if not flat.size or flat.size % len(self._rows):
            raise hearth.InvalidInputError(f"{flat.size} tokens do not make {len(self._rows)} rows, the batch_size")
        batch = flat.reshape(len(self._rows), -1).tolist()
        if self._length + len(batch[0]) > self._max_length:
            raise hearth.ContextExceededError(
                f"{len(batch[0])} tokens after {self._length} are more than max_length ({self._max_length})"
            )
        if self._length and (self._pool or self._beams > 1):
            raise hearth.InvalidInputError("a batch or a beam search takes tokens only once; call rewind_to(0) first")
        if self._pool:
            self._start_batch(batch)
        else:
            self._rows[0].own.append(batch[0])
        for row, added in zip(self._rows, batch, strict=True):
            row.tokens += added
            row.next_token, row.has_ended = added[-1], False
        self._length, self._last_fed = len(self._rows[0].tokens), len(batch[0])
        self._is_done = self._is_rewound = False
        self._each_row(lambda row: row.own.logits())

    def _start_batch(self, batch: list[list[int]]) -> None:
        for index, (row, tokens) in enumerate(zip(self._rows, batch, strict=True)):
            length = len(tokens)
            while length > 1 and tokens[length - 1] == self._ids.pad:
                length -= 1
            row.padding = len(tokens) - length
            row.own = self._open(index, row.padding)
            row.own.append(tokens[:length])

    def _choose(self, row: _Row) -> int:
        """Hearth also ends at the end tokens of config.json and the tokenizer. GenAI knows only its own file's."""
        if row.has_ended:
            return self._ids.pad
        if row.own.is_done:  # the guidance allows no more
            row.has_ended = True
            return self._ids.ends[0]
        if self._length < self._params._search["min_length"]:
            logits = row.own.logits()
            logits[[end for end in self._ids.ends if 0 <= end < logits.size]] = -np.inf
            row.own.set_logits(logits)
        token = row.own.next()
        if token is None:
            token = row.own.end_token
            assert token is not None
            row.has_ended = token in self._ids.ends or bool(self._params._guidance)
            if not row.has_ended:
                row.own.append([token])
        elif token in self._ids.ends:
            row.has_ended = True
            row.own.rewind(self._length - row.padding)
        return token

    def _choose_once(self, row: _Row) -> int:
        if row.chosen is None:
            row.chosen = self._choose(row)
        return row.chosen

    def generate_next_token(self) -> None:
        self._require_tokens()
        if self._length >= self._max_length:
            raise hearth.InvalidInputError(f"the sequence is already at max_length ({self._max_length})")
        if self._beams > 1:
            self._each_row(lambda row: row.own.is_done or row.own.next())
            self._is_done = all(row.own.is_done for row in self._rows)
            self._length += not self._is_done
            return
        chosen = self._each_row(self._choose_once)
        self._is_done = all(row.has_ended for row in self._rows)
        for row, token in zip(self._rows, chosen, strict=True):
            row.next_token, row.chosen = token, None
            if not self._is_done:
                row.tokens.append(token)
        self._length, self._last_fed = len(self._rows[0].tokens), 1
        self._is_done |= self._length >= self._max_length

    def is_done(self) -> bool:
        self._require_running()
        return self._is_done

    def token_count(self) -> int:
        return self._length

    def get_next_tokens(self) -> NDArray[np.int32]:
        """The last token of each row. The end token that finishes the search shows here, and in no sequence."""
        if self._beams > 1:
            raise hearth.UnsupportedError("beams have no tokens until the search is done; then call get_sequence")
        return np.array([row.next_token for row in self._rows], np.int32)

    def get_sequence(self, index: int) -> NDArray[np.int32]:
        returned = int(self._params._search["num_return_sequences"])
        if not 0 <= index < len(self._rows) * returned:
            raise hearth.InvalidInputError(f"there is no sequence {index}; see batch_size and num_return_sequences")
        row = self._rows[index // returned]
        if self._beams == 1 or not self._is_done:
            return np.array(row.tokens, np.int32)
        answer = row.own.sequence(index % returned)[len(row.tokens) - row.padding :]
        return np.array([*row.tokens, *answer], np.int32)

    def get_logits(self) -> NDArray[np.float32]:
        """[batch_size * num_beams, 1, vocabulary]"""
        self._require_tokens()
        return np.repeat(self._each_row(lambda row: row.own.logits()), self._beams, axis=0)[:, np.newaxis]

    def set_logits(self, logits: ArrayLike) -> None:
        self._require_tokens()
        rows = np.reshape(logits, (len(self._rows) * self._beams, -1))[:: self._beams]
        self._each_row(lambda row: row.own.set_logits(rows[self._rows.index(row)]))

    def get_output(self, name: str) -> NDArray[np.float32]:
        """Only "logits": [1, tokens, vocabulary] for the tokens that were last appended, which are computed again."""
        if name != "logits" or (self._last_fed > 1 and self._pool):
            raise hearth.UnsupportedError(
                'get_output gives only "logits", and those of a prompt without a batch; use get_logits'
            )
        if self._last_fed <= 1:
            return self.get_logits()
        return self._opened.logits(self._rows[0].tokens, use_adapter=self._adapter)[np.newaxis, -self._last_fed :]

    def rewind_to(self, length: int) -> None:
        if not 0 <= length <= self._length:
            raise hearth.InvalidInputError(f"cannot rewind to {length} tokens: the sequence has {self._length}")
        if length == self._length:
            return
        if length and (self._pool or self._beams > 1):
            raise hearth.InvalidInputError("a batch or a beam search can only be rewound to 0")
        for row in self._rows:
            row.own.rewind(length)
            row.next_token, row.has_ended, row.chosen = row.tokens[length] if length else 0, False, None
            del row.tokens[length:]
        self._length, self._last_fed, self._is_done, self._is_rewound = length, 0, False, length > 0

    def set_active_adapter(self, adapters: Adapters, name: str) -> None:
        """The whole sequence is read again under the adapter, in place of any other."""
        if adapters._model is not self._model:
            raise hearth.InvalidInputError("the adapters belong to another model")
        self._adapter, self._opened = adapters._find(name), self._model._opened
        for index, row in enumerate(self._rows):
            tokens, row.own = row.own.sequence(), self._open(index, row.padding)
            row.own.append(tokens)

    def set_runtime_option(self, key: str, value: str) -> None:
        """With "terminate_session" at "1", from any thread, the running call and later ones fail until it is "0"."""
        if key != "terminate_session":
            return
        if value not in ("0", "1"):
            raise hearth.InvalidInputError(f'terminate_session takes "0" or "1", not {value!r}')
        self._is_terminated = value == "1"
        if self._is_terminated:
            self._cancel()
