"""An open model, and all that can be asked of it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from ctypes import memmove
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hearth._answer import Answer, Stream
from hearth._generator import Generator
from hearth._handle import Handle, Owned, create, take_json
from hearth._hub import Progress, path_of
from hearth._interrupt import Listener, interruptible
from hearth._library import core
from hearth._options import call_options, model_options
from hearth._session import Session
from hearth._structs import ConvertCallback, LogitsCallback
from hearth._tasks import Classification, OnError, Ranked, Rows, image_structs, run_task, text_list, text_structs
from hearth._tensors import Tokens, token_array
from hearth._text import Messages, PathOrName, Tools, c_path, c_text, raw_prompt, strings, utf8
from hearth._tokenizer import Tokenizer

# Names, or names with their descriptions.
Labels = Sequence[str] | Mapping[str, str]


def opening_options(options: Mapping[str, Any]) -> Owned:
    """They are checked before anything is downloaded. A draft model may be named as any other."""
    chosen = model_options(options)
    if options.get("draft") not in (None, "", "lookup", "none"):
        core.options_set(chosen, b"draft", c_path(path_of(options["draft"])))
    return chosen


class Model(Handle):
    """Opens a path, a hub name such as "owner/repo:Q4_K_M", "ollama:name", or the bytes of a one-file model.

    The keyword arguments are options. Those of a call become this model's defaults. Threads may share it.
    """

    def __init__(self, model: PathOrName | bytes, **options: Any) -> None:
        chosen = opening_options(options)
        if isinstance(model, bytes | bytearray | memoryview):
            data = bytes(model)
            function, source, needs = core.model_open_memory, [data, len(data)], data
        else:
            function, source, needs = core.model_open, [c_path(path_of(model))], None
        self._owned = interruptible(lambda: create(function, *source, chosen, free=core.model_free, needs=needs))

    def describe(self) -> dict[str, Any]:
        """What the model is, how much memory it takes and what runs where."""
        return take_json(core.model_describe, self._pointer)

    def profile(self, format: Literal["totals", "trace"] = "totals") -> dict[str, Any]:
        """Where the time has gone so far, if it was opened with `profile`."""
        return take_json(core.model_profile, self._pointer, c_text(format))

    @property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer._of_model(self._pointer)

    def generator(self, **options: Any) -> Generator:
        return Generator(self, **options)

    def session(self, **options: Any) -> Session:
        return Session(self, **options)

    def stream(
        self,
        prompt: Messages,
        *,
        system: str | None = None,
        tools: Tools | None = None,
        variables: Mapping[str, Any] | None = None,
        raw: bool = False,
        **options: Any,
    ) -> Stream:
        """Answers a text or a list of messages, piece by piece. With `raw` it continues a text, without a template.

        `variables` go to the template, and may hold "tool_choice" and "parallel_tool_calls".
        """
        generator = Generator(self, **options)
        if raw:
            generator.append(self.tokenizer.encode(raw_prompt(prompt, system, tools, variables)))
        else:
            generator.set_chat(prompt, system=system, tools=tools, variables=variables)
        return Stream(generator._pieces(), generator.cancel)

    def chat(self, prompt: Messages, **arguments: Any) -> Answer:
        """The whole answer. It takes what `stream` takes."""
        return self.stream(prompt, **arguments).answer()

    def logits(self, tokens: Tokens, **options: Any) -> NDArray[np.float32]:
        """[tokens, vocabulary]: row i predicts token i + 1."""
        model, ids, chosen = self._pointer, token_array(tokens), call_options(options)
        logits = np.empty((ids.size, self.describe()["vocabulary_size"] or 0), np.float32)
        listener = Listener(LogitsCallback, lambda at, row, _: memmove(logits[at].ctypes.data, row, logits[at].nbytes))
        listener.during(lambda: core.score(model, ids.ctypes.data, ids.size, chosen, listener.callback, None))
        return logits

    def _run_task(
        self, task: Any, inputs: Sequence[Any], on_error: OnError | None, options: Mapping[str, Any], *query: object
    ) -> Rows:
        model, chosen = self._pointer, call_options(options)
        structs = image_structs if task is core.classify_images else text_structs

        def run(part: Sequence[Any]) -> Owned:
            return create(task, model, *query, structs(part), len(part), chosen, free=core.free)

        return run_task(run, inputs, on_error)

    def embed(
        self, texts: str | Iterable[str], *, on_error: OnError | None = None, **options: Any
    ) -> NDArray[np.float32]:
        """A vector for one text, or a row for each of several.

        A text that fails raises its error, unless `on_error` takes it: its row is then NaN.
        """
        vectors = self._run_task(core.embed, text_list(texts), on_error, options).values
        return vectors.reshape(-1) if isinstance(texts, str) else vectors

    @overload
    def classify(
        self, texts: str, labels: Labels | None = None, *, on_error: OnError | None = None, **options: Any
    ) -> Classification: ...
    @overload
    def classify(
        self, texts: Iterable[str], labels: Labels | None = None, *, on_error: OnError | None = None, **options: Any
    ) -> list[Classification]: ...
    def classify(
        self,
        texts: str | Iterable[str],
        labels: Labels | None = None,
        *,
        on_error: OnError | None = None,
        **options: Any,
    ) -> Classification | list[Classification]:
        """By a classifier's own labels, or by yours with an embedding or chat model.

        A text whose failure `on_error` takes gets the label "" and a score of NaN.
        """
        if isinstance(labels, Mapping):
            options["label"] = [f"{name}={description}" for name, description in labels.items()]
        elif labels is not None:
            options["label"] = labels
        results = self._run_task(core.classify, text_list(texts), on_error, options).classifications()
        return results[0] if isinstance(texts, str) else results

    def classify_images(
        self, images: Sequence[ArrayLike] | NDArray[np.uint8], *, on_error: OnError | None = None, **options: Any
    ) -> list[Classification]:
        """Each image is upright: Pillow's, or uint8 [height, width, channels] in grey, RGB or RGBA."""
        if isinstance(images, np.ndarray) and images.ndim != 4:
            raise TypeError("classify_images takes a list of images; put a single one in a list")
        return self._run_task(core.classify_images, list(images), on_error, options).classifications()

    def rerank(
        self, query: str, texts: Iterable[str], *, on_error: OnError | None = None, **options: Any
    ) -> list[Ranked]:
        """The texts, most relevant first. Those whose failure `on_error` takes come last, with a score of NaN."""
        listed = text_list(texts)
        scores = self._run_task(core.rerank, listed, on_error, options, strings([utf8(query)])[0]).values
        ranked = [Ranked(index, score, listed[index]) for index, score in enumerate(scores.ravel().tolist())]
        return sorted(ranked, key=lambda entry: math.inf if math.isnan(entry.score) else -entry.score)


def stream(model: PathOrName, prompt: Messages, **arguments: Any) -> Stream:
    """Opens a model for one answer. It takes what Model and Model.stream take; keep a Model to ask again."""
    of_the_chat = {name: arguments.pop(name) for name in ("system", "tools", "variables", "raw") if name in arguments}
    with Model(model, **arguments) as opened:
        return opened.stream(prompt, **of_the_chat)


def chat(model: PathOrName, prompt: Messages, **arguments: Any) -> Answer:
    """The whole answer. It takes what `stream` takes."""
    return stream(model, prompt, **arguments).answer()


def devices(**options: Any) -> dict[str, Any]:
    """The `threads` and `kernels` that these options would use, and the `providers`."""
    return take_json(core.devices, model_options(options))


def convert(
    model: PathOrName, output: PathOrName, type: str, *, progress: Progress | None = None, **options: Any
) -> None:
    """Writes a model as a GGUF file of a type such as "Q4_K_M". The file appears only when whole."""
    chosen, source = model_options(options), c_path(path_of(model))
    listener = Listener(ConvertCallback, progress or (lambda done, total: None))
    listener.during(lambda: core.convert(source, c_path(output), c_text(type), chosen, listener.callback, None))
