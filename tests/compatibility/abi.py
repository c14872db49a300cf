"""The binary interface of the public headers, as libabigail sees it.

It is read from a library of empty functions that is made from the headers. So it holds no private type, needs no
second build, and is the same on every 64-bit Linux. The compiler holds the real functions to the same declarations.
"""

import re
import subprocess
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path
from xml.etree import ElementTree

BASELINE = Path(__file__).with_name("abi.xml")
DECLARATION = re.compile(r"^HEARTH_API ([^;]+);", re.MULTILINE)
PLAIN_DUMP = ["--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-architecture", "--no-elf-needed"]


def headers_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.h"))


def compile_c(source: str, include: Path, output: Path, *flags: str) -> None:
    """Compiles `source` after every header in `include`."""
    includes = "".join(f'#include "{header.name}"\n' for header in headers_in(include))
    output.with_suffix(".c").write_text(includes + source)
    command = ["gcc", "-std=c11", f"-I{include}", *flags, f"{output.stem}.c", "-o", output.name]
    subprocess.run(command, cwd=output.parent, check=True)


def dump(include: Path) -> str:
    functions = (found for header in headers_in(include) for found in DECLARATION.findall(header.read_text()))
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "hearth.so"
        compile_c("".join(f"{head} {{}}\n" for head in functions), include, library, "-g", "-w", "-shared", "-fPIC")
        command = ["abidw", *PLAIN_DUMP, "--no-parameter-names", "--type-id-style", "hash", str(library)]
        return subprocess.check_output(command, text=True)


def _named(corpus: ElementTree.Element, tag: str) -> Iterable[tuple[str, ElementTree.Element]]:
    return ((element.attrib["name"], element) for element in corpus.iter(tag))


def _without_growth(baseline: str, current: str, growable: Collection[str]) -> str:
    """Takes out new enumerators, and the new last fields of the structs that may grow.

    libabigail's suppressions can name such growth, but they then hide other changes to the same struct.
    """
    old, new = ElementTree.fromstring(baseline), ElementTree.fromstring(current)
    old_structs, old_enums = dict(_named(old, "class-decl")), dict(_named(old, "enum-decl"))
    for name, struct in _named(new, "class-decl"):
        if name in growable and name in old_structs:
            added = struct.findall("data-member")[len(old_structs[name].findall("data-member")) :]
            for field in added:
                struct.remove(field)
            if added:
                struct.set("size-in-bits", old_structs[name].attrib["size-in-bits"])
    for name, enum in _named(new, "enum-decl"):
        known = dict(_named(old_enums.get(name, enum), "enumerator"))
        for value in enum.findall("enumerator"):
            if value.attrib["name"] not in known:
                enum.remove(value)
    return ElementTree.tostring(new, encoding="unicode").replace('"', "'")


def breaks(baseline: str, current: str, growable: Collection[str]) -> str:
    """abidiff's report of all that is not growth, or "". Renaming a field counts, since it breaks source code."""
    with tempfile.TemporaryDirectory() as folder:
        old, new = Path(folder) / "old.xml", Path(folder) / "new.xml"
        old.write_text(baseline)
        new.write_text(_without_growth(baseline, current, growable))
        flags = ["--no-default-suppression", "--no-added-syms", "--harmless"]
        done = subprocess.run(["abidiff", *flags, old, new], capture_output=True, text=True)
    if done.returncode & 3:
        raise RuntimeError(f"abidiff failed: {done.stdout}{done.stderr}")
    return done.stdout if done.returncode else ""
