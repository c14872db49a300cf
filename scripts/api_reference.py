"""Writes docs/api.md from the public headers. Run it after changing one: python3 scripts/api_reference.py"""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "api.md"
EXPORT = "HEARTH_API "
OPENING = """# The C API

`scripts/api_reference.py` makes this page from the headers, so change those and run it again.
[Installing](install.md) has a first program, and [examples/](../examples) more. [Commands](commands.md#options) lists
the options, and [Compatibility](compatibility.md) says what will never change."""

COMMENT = r"/\*.*?\*/"
# A comment, a macro, a declaration with a body, one without, or an empty line.
PART = re.compile(rf"(?:{COMMENT}|#define .*?|\w[^\n]*\{{\n.*?\n\}}.*?;|\w.*?;(?: +{COMMENT})?|)$", re.M | re.S)


@dataclass
class Entry:
    """A comment and the declarations that it tells of. Either may be missing."""

    comment: str = ""
    code: str = ""

    @property
    def section(self) -> str | None:
        rule = re.fullmatch(r"---- (.*) ----", self.comment)
        return rule[1] if rule else None

    @property
    def names(self) -> list[str]:
        code = re.sub(COMMENT, "", self.code, flags=re.S)
        # An enum without a name goes by its values.
        pattern = r"(\w+) =" if code.startswith("enum") else r"#define (\w+)|\} (\w+);|(\w+)\("
        return [match[match.lastindex or 0] for match in re.finditer(pattern, code, re.M)]

    @property
    def title(self) -> str:
        return self.section or ", ".join(self.names) or "Handles"

    def takes(self, declaration: str) -> bool:
        """Whether the next line belongs here too: handles stay together, and so does what one comment tells of."""
        if not self.code:
            return not self.section
        return self.comment.startswith(("These ", "Both ")) or not (self.names or Entry(code=declaration).names)


def text_of(comment: str) -> str:
    lines = (re.sub(r"^ \*( |$)", "", line) for line in comment[2:-2].splitlines())
    return "\n".join(lines).strip()


def read_entries(header: str) -> list[Entry]:
    """What lies between the two halves of `extern "C"`."""
    body = re.search(r'extern "C" \{\n#endif\n(.*)\n#ifdef __cplusplus', header, re.S)
    if not body:
        raise ValueError('a header has no extern "C" block')
    entries, rest = [Entry()], body[1]
    while rest:
        part = PART.match(rest)
        if not part:
            raise ValueError(f"cannot read the line: {rest.splitlines()[0]}")
        if not part[0] or part[0].startswith("/*"):
            entries.append(Entry(text_of(part[0])))
        else:
            if not entries[-1].takes(part[0]):
                entries.append(Entry())
            entries[-1].code += without_export(part[0]) + "\n"
        rest = rest[part.end() + 1 :]
    return [entry for entry in entries if entry.comment or entry.code]


def without_export(declaration: str) -> str:
    if not declaration.startswith(EXPORT):
        return declaration
    return declaration.removeprefix(EXPORT).replace("\n" + " " * len(EXPORT), "\n")


def link(text: str, title: str) -> str:
    anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
    return f"[{text}](#{anchor})"


def prose(comment: str, titles: dict[str, str]) -> str:
    """As Markdown, in which each public name links to its entry."""

    def convert(match: re.Match[str]) -> str:
        word = match[0]
        if word[0] in '`"':
            return word
        if len(word) == 1:
            return f"\\{word}"
        return link(f"`{word}`", titles[word]) if word in titles else f"`{word}`"

    paragraphs = []
    for paragraph in re.split(r"\n\n|\n(?=- )", comment):
        text = re.sub(r'`[^`]*`|"[^"]*"|\w*_\w+(?:\.h)?|hearth\.h|[*<]', convert, " ".join(paragraph.split()))
        indent = "  " if text.startswith("- ") else ""
        paragraphs.append(
            textwrap.fill(text, 120, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
        )
    # Only a list's items stay together. Wrapping must not start a line with what Markdown takes for a bullet.
    joined = "\n\n".join(re.sub(r"\n( *)([-+] )", r"\n\1\\\2", paragraph) for paragraph in paragraphs)
    return re.sub(r"(^- .*(?:\n  .*)*\n)\n(?=- )", r"\1", joined, flags=re.M)


def chapter(name: str, header: str, titles: dict[str, str]) -> Iterator[str]:
    yield f"## {name}"
    yield prose(text_of(header[: header.index("*/") + 2]), titles)
    for entry in read_entries(header):
        if entry.section:
            yield f"### {entry.section}"
            continue
        if entry.code:
            yield f"#### {entry.title}\n\n```c\n{entry.code}```"
        if entry.comment:
            yield prose(entry.comment, titles)


def reference(headers: dict[str, str]) -> str:
    """`headers` holds each one's text by its name."""
    entries = {name: read_entries(header) for name, header in headers.items()}
    titles = {name: entry.title for own in entries.values() for entry in own for name in entry.names}
    titles |= {name: name for name in headers}
    contents = ["| Header | Parts |", "|---|---|"]
    for name, own in entries.items():
        parts = "; ".join(link(re.split("[.:]", entry.title)[0], entry.title) for entry in own if entry.section)
        contents.append(f"| {link(name, name)} | {parts} |")
    chapters = (part for name, header in headers.items() for part in chapter(name, header, titles))
    return "\n\n".join([OPENING, "\n".join(contents), *chapters]) + "\n"


def public_headers() -> dict[str, str]:
    return {path.name: path.read_text(encoding="utf-8") for path in sorted((ROOT / "include").glob("*.h"))}


if __name__ == "__main__":
    PAGE.write_text(reference(public_headers()), encoding="utf-8")
