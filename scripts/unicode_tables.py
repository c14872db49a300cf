"""Writes src/text/tokenizer/unicode_tables.c by asking Hugging Face tokenizers about every character.

Each part of that library carries its own Unicode version, and so do PCRE2 and utf8proc; token ids follow the former.
Run this with Python 3.11, whose Unicode 14 is that of the oldest PCRE2 we support, then run clang-format on the result.
"""

import bisect
import itertools
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

import tokenizers
from tokenizers import Regex, normalizers, pre_tokenizers

OUTPUT = Path(__file__).resolve().parent.parent / "src/text/tokenizer/unicode_tables.c"
CHARACTERS = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code <= 0xDFFF]


def cut_out_by(splitter: pre_tokenizers.PreTokenizer) -> set[str]:
    return {character for character in CHARACTERS if len(splitter.pre_tokenize_str("a" + character)) == 2}


def changed_by(normalizer: normalizers.Normalizer) -> dict[str, str]:
    results = ((character, normalizer.normalize_str(character)) for character in CHARACTERS)
    return {character: result for character, result in results if result != character}


def dropped_by(normalizer: normalizers.Normalizer) -> set[str]:
    return {character for character, result in changed_by(normalizer).items() if not result}


def bert_step(name: str) -> normalizers.Normalizer:
    steps = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    return normalizers.BertNormalizer(**{step: step == name for step in steps})


def newer_capitals() -> Iterator[tuple[int, int, int]]:
    """First code, last code and the first one's small letter, for the runs of capitals that Unicode 14 lacked."""
    changes = changed_by(normalizers.Lowercase())
    distances = {capital: ord(small) - ord(capital) for capital, small in changes.items() if capital.lower() != small}
    return ((first, last, first + distance) for first, last, distance in runs(distances))


def normalizable() -> set[str]:
    """The characters that decompose, that another decomposes into, or that are reordered."""
    nfd, nfkd = normalizers.NFD().normalize_str, normalizers.NFKD().normalize_str
    found: set[str] = set()
    for character in CHARACTERS:
        # These two marks have the highest and the lowest combining class: only a starter keeps them apart.
        between_marks = f"\u0345{character}\u0334"
        if nfkd(between_marks) != between_marks:
            found.update(character, nfd(character))
    return found


def stand_ins() -> dict[str, int]:
    """For each character whose category changed after Unicode 14, the nearest one that had it, of equal UTF-8 size."""
    text = "".join(CHARACTERS)
    result = {}
    for category in sorted({unicodedata.category(character) for character in CHARACTERS}):
        members = normalizers.Replace(Regex(rf"\P{{{category}}}+"), "").normalize_str(text)
        old = [character for character in members if unicodedata.category(character) == category]
        for character in set(members).difference(old):
            place = bisect.bisect(old, character)
            neighbours = old[max(place - 1, 0) : place + 1]
            fitting = [ord(other) for other in neighbours if len(other.encode()) == len(character.encode())]
            result[character] = fitting[0]
    return result


def runs(values: dict[str, int]) -> Iterator[tuple[int, int, int]]:
    """First code, last code and value, for each run of consecutive characters with one value."""
    numbered = enumerate(sorted(values))
    for (_, value), group in itertools.groupby(numbered, lambda item: (ord(item[1]) - item[0], values[item[1]])):
        codes = [ord(character) for _, character in group]
        yield codes[0], codes[-1], value


def array(declaration: str, rows: Iterable[Iterable[int]]) -> str:
    items = "".join("{" + ", ".join(f"0x{number:04X}" for number in row) + "}, " for row in rows)
    return f"{declaration}[] = {{{items}}};\n"


def character_set(name: str, characters: Iterable[str]) -> str:
    ranges = (run[:2] for run in runs(dict.fromkeys(characters, 0)))
    definition = f"const hx_character_set hx_{name}_characters = {{{name}, HX_COUNT({name})}};\n"
    return array(f"static const hx_character_range {name}", ranges) + definition


def main() -> None:
    if unicodedata.unidata_version != "14.0.0":
        sys.exit(f"this Python has Unicode {unicodedata.unidata_version}: use Python 3.11")
    replacements = stand_ins()
    parts = [
        f"/* Written by scripts/unicode_tables.py from the behaviour of tokenizers {tokenizers.__version__}. */\n"
        '#include "base/memory.h"\n#include "text/tokenizer/unicode.h"\n',
        character_set("numeric", cut_out_by(pre_tokenizers.Digits())),
        character_set("punctuation", cut_out_by(pre_tokenizers.Punctuation())),
        character_set("normalizable", normalizable()),
        character_set("control", dropped_by(bert_step("clean_text"))),
        character_set("chinese", changed_by(bert_step("handle_chinese_chars"))),
        character_set("nonspacing", dropped_by(bert_step("strip_accents"))),
        character_set("combining", dropped_by(normalizers.StripAccents())),
        array("const hx_capitals hx_newer_capitals", newer_capitals())
        + "const size_t hx_newer_capital_count = HX_COUNT(hx_newer_capitals);\n",
        array("const hx_stand_in hx_stand_ins", runs(replacements))
        + "const size_t hx_stand_in_count = HX_COUNT(hx_stand_ins);\n",
    ]
    OUTPUT.write_text("\n".join(parts))


if __name__ == "__main__":
    main()
