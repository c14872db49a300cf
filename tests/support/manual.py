"""Reads the README and the pages under docs/: their code blocks, and the rest of their text."""

import re
import textwrap
from dataclasses import dataclass

from tests.support.paths import ROOT

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
FENCED = r"^(?P<indent> *)(?P<fence>```+|~~~+)(?P<info>[^\n]*)\n(?P<fenced>.*?)^(?P=indent)(?P=fence)$"
INDENTED = r"(?<=\n\n)(?P<indented>(?: {4}[^\n]*\n+)+)"
BLOCK = re.compile(f"{FENCED}|{INDENTED}", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str  # "sh" for an indented block
    file: str  # the word after the language, or ""
    text: str

    def __str__(self) -> str:
        return f"{self.page}:{self.line}"

    @property
    def commands(self) -> list[tuple[str, str]]:
        """Each command of a shell block, with the output that a `console` block shows for it."""
        lines = self.text.replace("\\\n", "").splitlines(keepends=True)
        if self.language == "sh":
            return [(line.strip(), "") for line in lines if line.strip() and not line.startswith("#")]
        before, *parts = re.split(r"^\$ (.*)\n", "".join(lines), flags=re.MULTILINE)
        if before or not parts:
            raise ValueError(f"{self}: a console block starts with '$ '")
        return list(zip(parts[::2], parts[1::2], strict=True))


def read(page: str) -> str:
    return (ROOT / page).read_text(encoding="utf-8")


def blocks_in(text: str, page: str) -> list[Block]:
    found = []
    for match in BLOCK.finditer(text):
        language, _, file = ("sh" if match["indented"] else match["info"].strip()).partition(" ")
        code = textwrap.dedent(match["indented"] or match["fenced"]).rstrip("\n") + "\n"
        found.append(Block(page, text.count("\n", 0, match.start()) + 1, language, file, code))
    return found


def blocks(page: str) -> list[Block]:
    return blocks_in(read(page), page)


def prose(text: str) -> str:
    return BLOCK.sub("", text)


def anchors(text: str) -> set[str]:
    """As GitHub makes them from the headings: a repeated one gets a number."""
    made: set[str] = set()
    for heading in re.findall(r"^#+ (.*)", prose(text), re.MULTILINE):
        plain = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", heading)
        name = re.sub(r"[^\w -]", "", plain.lower()).replace(" ", "-")
        made.add(next(anchor for n in range(len(made) + 1) if (anchor := f"{name}-{n}" if n else name) not in made))
    return made


def links(text: str) -> list[str]:
    """Where its links and images lead, within the repository."""
    plain = re.sub(r"`[^`\n]*`", "", prose(text))
    found = re.findall(r'\]\(([^)\s]+)|(?:src|href)="([^"]+)"|^\[[^\]]+\]: (\S+)', plain, re.MULTILINE)
    return [target for target in map("".join, found) if not re.match(r"[a-z]+:", target)]
