"""The list of what users may rely on, beyond what abi.py checks. It may only grow."""

import ctypes
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.compatibility.abi import compile_c, headers_in
from tests.compatibility.samples import json_keys, routes
from tests.support.command import Hearth
from tests.support.paths import ROOT

BASELINE = Path(__file__).with_name("surface.txt")

# From each name, such as "option top_k", to what is promised of it, such as "call integer".
Surface = dict[str, str]
Entries = Iterator[tuple[str, str]]


class OptionInfo(ctypes.Structure):
    _fields_ = [
        ("name", ctypes.c_char_p),
        ("scope", ctypes.c_int),
        ("type", ctypes.c_char_p),
        ("range", ctypes.c_char_p),
    ]


def symbols(build: Path) -> Entries:
    for library in ("libhearth.so", "libhearth_net.so"):
        (soname,) = re.findall(r"SONAME +(\S+)", subprocess.check_output(["objdump", "-p", build / library], text=True))
        listing = subprocess.check_output(["nm", "-DP", "--defined-only", build / library], text=True)
        yield from ((f"symbol {line.split()[0]}", soname) for line in listing.splitlines())


def constants(include: Path) -> Entries:
    """The ABI does not reach macros, nor the flags of nameless enums."""
    text = "".join(header.read_text() for header in headers_in(include))
    names = re.findall(r"\b(HEARTH_\w+) = ", text) + re.findall(r"^#define (HEARTH_(?!API)\w+) \S", text, re.MULTILINE)
    lines = "".join(f'printf("%lld\\n", (long long){name});' for name in names)
    with tempfile.TemporaryDirectory() as folder:
        compile_c(f"#include <stdio.h>\nint main(void) {{ {lines} }}\n", include, Path(folder) / "constants")
        values = subprocess.check_output([Path(folder) / "constants"], text=True).split()
    yield from ((f"constant {name}", value) for name, value in zip(names, values, strict=True))


def structs(include: Path) -> Entries:
    """A struct may grow if it carries its size, or its comment says so."""
    definition = re.compile(r"((?:^(?:/\*| \*).*\n)*)^typedef struct (\w+) \{\s*(size_t size;)?", re.MULTILINE)
    for header in headers_in(include):
        for comment, name, size in definition.findall(header.read_text()):
            may_grow = size or "may add fields at the end" in " ".join(comment.replace("*", "").split())
            yield f"struct {name}", "may grow" if may_grow else "fixed"


def options(build: Path) -> Entries:
    option_at = ctypes.CDLL(str(build / "libhearth.so")).hearth_option_at
    option_at.argtypes, option_at.restype = [ctypes.c_size_t], ctypes.POINTER(OptionInfo)
    index = 0
    while pointer := option_at(index):
        name, kind = pointer[0].name.decode(), pointer[0].type.decode()
        yield f"option {name}", f"{('model', 'call')[pointer[0].scope]} {kind}"
        if kind == "choice":
            yield from ((f"option {name} {choice}", "choice") for choice in pointer[0].range.decode().split(", "))
        index += 1


def commands(hearth: Hearth) -> list[str]:
    return re.findall(r"^  (\w+) ", hearth("help").stdout.split("Commands:")[1].split("\n\n")[0], re.MULTILINE)


def flags(hearth: Hearth) -> Entries:
    for command in commands(hearth):
        own = hearth("help", command).stdout.split("\nFlags:\n")[1].split("\n\n")[0]
        for name, value in re.findall(r"^  (--[a-z-]+) (\S?)", own, re.MULTILINE):
            yield f"flag {command} {name}", "value" if value else "switch"


def collect(build: Path, scratch: Path) -> Surface:
    hearth, include = Hearth(build / "hearth", scratch / "cache"), ROOT / "include"
    found = Surface([*symbols(build), *constants(include), *structs(include), *options(build), *flags(hearth)])
    found |= {f"route {path}": method for path, method in routes().items()}
    return found | {f"json {key}": kind for key, kind in json_keys(hearth, scratch).items()}


def read() -> Surface:
    return {name: value for name, _, value in (line.rpartition(": ") for line in BASELINE.read_text().splitlines())}


def write(surface: Surface) -> None:
    BASELINE.write_text("".join(f"{name}: {value}\n" for name, value in sorted(surface.items())))


def growable_structs(surface: Surface) -> set[str]:
    return {name.removeprefix("struct ") for name, value in surface.items() if value == "may grow"}


def breaks(baseline: Surface, current: Surface) -> list[str]:
    """A JSON value that is null in either sample tells nothing of its type."""
    return [
        f"{name} was {value}, and is {current.get(name, 'gone')}"
        for name, value in baseline.items()
        if name not in current or (value != current[name] and "null" not in (value, current[name]))
    ]
