"""The shared library is a good guest, judged by its symbols."""

import re
import subprocess

from tests.support.paths import BUILD, ROOT

# Ending the process, printing, the environment, sockets and the locale. Fortified builds add __ and _chk.
FORBIDDEN = re.compile(
    r"_*(exit|Exit|quick_exit|abort|assert_fail|raise|system|popen"
    r"|v?f?printf|f?puts|putchar|perror|stdout|stderr"
    r"|(secure_)?getenv|environ|socket|connect|getaddrinfo"
    r"|setlocale|strtold|atof|ctype_\w+|strn?casecmp|strcoll|strftime)(_chk)?"
)


def symbols(which):
    listing = subprocess.check_output(["nm", "--dynamic", "--portability", which, BUILD / "libhearth.so"], text=True)
    return {re.split("[ @]", line)[0] for line in listing.splitlines()}


def test_it_exports_the_public_headers_and_nothing_else():
    headers = "".join((ROOT / "include" / name).read_text() for name in ("hearth.h", "hearth_array.h"))
    declared = re.findall(r"^HEARTH_API [^(;]*\b(hearth_\w+)\(", headers, re.MULTILINE)
    assert symbols("--defined-only") == set(declared)


def test_it_cannot_exit_print_or_read_the_environment():
    imported = symbols("--undefined-only")
    assert "free" in imported
    assert not [name for name in imported if FORBIDDEN.fullmatch(name)]


def test_only_the_number_module_has_the_c_library_read_decimals():
    """It passes no decimal point, which is all that the locale changes."""
    listing = subprocess.check_output(["nm", "-A", "--portability", "-u", BUILD / "libhearth.a"], text=True)
    assert set(re.findall(r"\[(.+)\]: _*strto[df] ", listing)) == {"number.c.o"}
