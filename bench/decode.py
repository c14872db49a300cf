"""decode.c in Python, through `Model.stream` or, after `--genai`, through GenAI's loop."""

import sys
import time
from collections.abc import Iterator

from tests.support.package import genai, hearth

PROMPT = "Once upon a time"


def genai_pieces(model: genai.Model, count: int) -> Iterator[str]:
    tokenizer, params = genai.Tokenizer(model), genai.GeneratorParams(model)
    prompt, stream = tokenizer.encode(PROMPT), tokenizer.create_stream()
    params.set_search_options(max_length=len(prompt) + count)
    generator = genai.Generator(model, params)
    generator.append_tokens(prompt)
    while not generator.is_done():
        generator.generate_next_token()
        yield stream.decode(generator.get_next_tokens()[0])
    if generator.token_count() != len(prompt) + count:
        raise RuntimeError("the answer ended early; ask for fewer tokens")


def main() -> None:
    path, count, threads, packs = sys.argv[-4], int(sys.argv[-3]), int(sys.argv[-2]), sys.argv[-1]
    kind = genai.Model if "--genai" in sys.argv else hearth.Model
    model = kind(path, threads=threads, pack_cache=packs, speculate=False, ignore_eos=True)
    for _ in sys.stdin:
        if isinstance(model, genai.Model):
            pieces = genai_pieces(model, count)
        else:
            pieces = model.stream(PROMPT, raw=True, temperature=0, max_tokens=count)
        next(pieces)
        start = time.perf_counter()
        for _ in pieces:
            pass
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main()
