"""The shared library is a good guest, judged by its symbols."""

import re
import subprocess

from tests.support.paths import BUILD, ROOT

# Fortified builds add __ and _chk to a name. The guards that a hardening compiler adds, such as __stack_chk_fail and
# __memcpy_chk, are the builder's choice and pass. assert does not.
FORBIDDEN = {
    "ends the process": r"exit|Exit|quick_exit|pthread_exit|abort|assert\w*|raise|t?g?kill|pthread_kill|alarm"
    r"|v?errx?|error(_at_line)?|(sig)?longjmp",
    "prints": r"v?[fd]?w?printf|f?put[sc]|f?putw[sc]|putw?char|fwrite|overflow|perror|psignal|v?warnx?|v?syslog"
    r"|stdin|stdout|stderr|fopen|fdopen|backtrace\w*",
    "uses a socket": r"socket(pair)?|connect|bind|listen|accept4?|send(to|m?msg)?|recv(from|m?msg)?"
    r"|getaddrinfo|getnameinfo|gethostby\w+",
    "runs a program, or any system call": r"system|popen|v?fork|clone|f?exec[lv]\w*|posix_spawnp?|syscall",
    "changes the host": r"signal|sigaction|atexit|chdir|umask|s?rand(om)?|setlocale|(set|unset|put|clear)env",
    "depends on the environment": r"(secure_)?getenv|environ|strtold|atof|ctype_\w+|strn?casecmp|strcoll|strftime",
}


def offence(name):
    kinds = (kind for kind, names in FORBIDDEN.items() if re.fullmatch(rf"_*({names})(64)?(_unlocked)?(_chk)?", name))
    return next(kinds, None)


def symbols(which):
    listing = subprocess.check_output(["nm", "--dynamic", "--portability", which, BUILD / "libhearth.so"], text=True)
    return {re.split("[ @]", line)[0] for line in listing.splitlines()}


def test_it_exports_the_public_headers_and_nothing_else():
    headers = "".join((ROOT / "include" / name).read_text() for name in ("hearth.h", "hearth_array.h"))
    declared = re.findall(r"^HEARTH_API [^(;]*\b(hearth_\w+)\(", headers, re.MULTILINE)
    assert symbols("--defined-only") == set(declared)


def test_it_cannot_exit_print_open_a_socket_or_read_the_environment():
    imported = symbols("--undefined-only")
    assert "free" in imported
    assert not {name: offence(name) for name in imported if offence(name)}


def test_the_check_knows_the_names_that_compilers_and_glibc_substitute():
    assert all(map(offence, ["_exit", "__assert_fail", "__fprintf_chk", "puts", "fwrite_unlocked", "fopen64"]))
    assert not any(map(offence, ["__snprintf_chk", "__stack_chk_fail", "__errno_location"]))


def importers(names):
    listing = subprocess.check_output(["nm", "-A", "--portability", "-u", BUILD / "libhearth.a"], text=True)
    return set(re.findall(rf"\[(.+)\]: _*(?:{names}) ", listing))


def test_it_writes_only_to_the_files_that_it_creates():
    assert importers("p?writev?(?:64)?") == {"new_file_posix.c.o"}


def test_only_the_number_module_has_the_c_library_read_decimals():
    """It passes no decimal point, which is all that the locale changes."""
    assert importers("strto[df]") == {"number.c.o"}
