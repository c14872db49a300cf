"""The install, the .deb and the archive, used as docs/install.md says from outside the checkout."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from tests.makers.hub import SMOLLM2
from tests.support.command import TIMEOUT_SECONDS
from tests.support.manual import blocks
from tests.support.paths import BUILD, ROOT

HELLO, WITH_PKG_CONFIG, CMAKE_LISTS, WITH_CMAKE, EXPORTS, FULLY_STATIC = (b.text for b in blocks("docs/install.md"))
CHAT = f'hearth run {SMOLLM2} "What is the capital of France?"'
GLIBC = re.compile(r"(libc|libm|libdl|libpthread|librt|libresolv|ld-linux.*)\.so\.\d")


def output_of(*words, **arguments):
    done = subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, **arguments
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def needed_by(file):
    return re.findall(r"NEEDED +(\S+)", output_of("objdump", "-p", file))


def loaded_by(file):
    """From each library's name to the file that the loader takes."""
    return {name: Path(path).resolve() for name, path in re.findall(r"(\S+) => (\S+)", output_of("ldd", file, env={}))}


@pytest.fixture
def shell(tmp_path, smollm2):
    """Runs a script for a prefix, in a new project, with nothing of our environment but the downloaded model."""
    (tmp_path / "hello.c").write_text(HELLO)
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_LISTS)
    env = {"PATH": os.defpath, "HOME": tmp_path, "HF_HUB_CACHE": HF_HUB_CACHE, "HF_HUB_OFFLINE": "1"}
    return lambda prefix, script: output_of("sh", "-ec", EXPORTS + script, cwd=tmp_path, env=env | {"PREFIX": prefix})


@pytest.fixture(scope="module")
def packages(require, tmp_path_factory):
    require("packaging")
    folder = tmp_path_factory.mktemp("packages and spaces")
    output_of(ROOT / "scripts/package", BUILD, folder)
    return folder


@pytest.fixture(scope="module")
def archive(packages, tmp_path_factory):
    (file,) = packages.glob("hearth-*.tar.gz")
    folder = tmp_path_factory.mktemp("archive")
    output_of("tar", "-xf", file, "-C", folder)
    return folder / file.name.removesuffix(".tar.gz")


@pytest.fixture(scope="module")
def deb(packages):
    if not Path("/etc/debian_version").exists():
        pytest.skip("only Debian and Ubuntu make a .deb")
    (file,) = packages.glob("hearth_*.deb")
    return file


@pytest.fixture(scope="module")
def unpacked_deb(deb, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    output_of("dpkg-deb", "--extract", deb, folder)
    return folder / "usr"


@pytest.mark.parametrize("form", ["installed", "archive", "unpacked_deb"])
@pytest.mark.parametrize("script", [WITH_PKG_CONFIG, WITH_CMAKE], ids=["pkg-config", "find_package"])
def test_the_quick_start_chats(request, shell, form, script):
    assert "Paris" in shell(request.getfixturevalue(form), script)


def test_a_fully_static_program_chats(shell, installed, tmp_path):
    assert "Paris" in shell(installed, FULLY_STATIC)
    assert not needed_by(tmp_path / "hello")


@pytest.mark.parametrize("form", ["archive", "unpacked_deb"])
def test_the_command_chats(request, shell, form):
    assert "Paris" in shell(request.getfixturevalue(form), f"unset LD_LIBRARY_PATH; {CHAT}")


@pytest.mark.parametrize("way", ["pkg-config", "hearth::net", "hearth::net_static"])
def test_the_network_library_links(shell, installed, hub, endless_model, tmp_path, way):
    (tmp_path / "hello.c").write_text((ROOT / "examples/service.c").read_text())
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_LISTS.replace("hearth::hearth", way))
    build = "cmake -B . . && cmake --build ."
    if way == "pkg-config":
        build = "cc hello.c $(pkg-config --cflags --libs hearth_net) -o hello"
    run = f"./hello local {shlex.quote(str(endless_model))} {hub.url} unused Hello"
    assert "[local] hi" in shell(installed, f"{build}\n{run}")
    assert ("libhearth_net.so.0" in needed_by(tmp_path / "hello")) == (way != "hearth::net_static")


@pytest.mark.parametrize(
    ("wanted", "words"), [("99 REQUIRED", '"99"'), ("REQUIRED COMPONENTS net_static", "net_static is not installed")]
)
def test_find_package_names_what_is_lacking(shell, archive, tmp_path, wanted, words):
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_LISTS.replace("0.1 REQUIRED", wanted))
    assert words in " ".join(shell(archive, "! cmake -B out . 2>&1").split())


def test_pkg_config_needs_no_other_package(installed):
    env = {"PATH": os.defpath, "PKG_CONFIG_LIBDIR": installed / "lib/pkgconfig"}
    assert "-lhearth_net -lhearth" in output_of("pkg-config", "--cflags", "--libs", "hearth_net", env=env)


def test_the_network_library_exports_its_header_and_runs_no_engine_of_its_own(installed):
    def symbols(which):
        return set(re.findall(r"^\w+", output_of("nm", "-DP", which, installed / "lib/libhearth_net.so"), re.MULTILINE))

    header = (installed / "include/hearth_net.h").read_text()
    assert symbols("--defined-only") == set(re.findall(r"^HEARTH_API [^(;]*\b(hearth_\w+)\(", header, re.MULTILINE))
    assert {"hearth_model_open", "hearth_generator_next"} <= symbols("--undefined-only")


def test_the_engine_links_nothing_of_the_network(installed):
    others = [name.split(".")[0] for name in needed_by(installed / "lib/libhearth.so") if not GLIBC.fullmatch(name)]
    assert sorted(others) == ["libpcre2-8", "libutf8proc"]


def test_the_deb_depends_on_what_it_loads(deb, unpacked_deb):
    depends = {part.split()[0] for part in output_of("dpkg-deb", "--field", deb, "Depends").split(",")}
    owners = set()
    for file in (unpacked_deb / name for name in ("bin/hearth", "lib/libhearth.so", "lib/libhearth_net.so")):
        for name in needed_by(file):
            if not name.startswith("libhearth"):
                owners.add(output_of("dpkg-query", "--search", f"*-linux-gnu/{name}").split(":")[0])
    assert depends == owners | {"ca-certificates"}


@pytest.mark.parametrize("file", ["bin/hearth", "lib/libhearth.so.0", "lib/libhearth_net.so.0"])
def test_the_archive_takes_only_glibc_from_the_system(archive, file):
    outside = [name for name, path in loaded_by(archive / file).items() if path.parent != archive / "lib"]
    assert "libc.so.6" in outside
    assert all(map(GLIBC.fullmatch, outside)), outside


def test_each_bundled_library_has_a_name_of_its_own_and_a_notice(archive):
    notices = archive / "share/doc/hearth/third-party"
    rows = [line.split("\t") for line in (notices / "INDEX.tsv").read_text().splitlines()[1:]]
    bundled = {file.name for file in (archive / "lib").glob("*.so.*") if not file.name.startswith("libhearth")}
    assert bundled == {name for name, _, _ in rows}
    for name, package, _ in rows:
        assert re.search(r"-[0-9a-f]{8}\.so", name)
        assert (notices / f"{package}.txt").stat().st_size


def test_a_host_keeps_its_own_libcurl_beside_the_bundled_one(archive):
    program = f"""
import ctypes, ssl
ctypes.CDLL("libcurl.so.4")
ctypes.CDLL("{archive}/lib/libhearth_net.so.0")
print(open("/proc/self/maps").read())"""
    assert len(set(re.findall(r"/libcurl\S+", output_of(sys.executable, "-c", program)))) == 2


def test_staging_spares_a_folder_that_is_in_use(tmp_path):
    (tmp_path / "mine").write_text("kept")
    done = subprocess.run([ROOT / "scripts/stage", BUILD, tmp_path], capture_output=True, text=True)
    assert (done.returncode, [file.name for file in tmp_path.iterdir()]) == (2, ["mine"])
    assert "is not empty" in done.stderr
