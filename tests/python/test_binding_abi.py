"""The Python package's declarations against the C headers, as a compiler reads them."""

import ctypes
import importlib
import re
import subprocess

from tests.support.package import hearth
from tests.support.paths import ROOT

structs, signatures, errors, tensors, codes = (
    importlib.import_module(f"hearth.{name}")
    for name in ("_structs", "_signatures", "_errors", "_tensors", "arrays._codes")
)
HEADERS = sorted((ROOT / "include").glob("*.h"))
SCALARS = {
    **{"void": None, "bool": ctypes.c_bool, "float": ctypes.c_float, "double": ctypes.c_double},
    **{f"{name}_t": getattr(ctypes, f"c_{name}") for name in ("int32", "uint32", "int64")},
    **{"size_t": ctypes.c_size_t, "hearth_string": structs.StringStruct},
    **{f"hearth_{name}": ctypes.c_int for name in ("status", "type", "unary", "binary", "reduction")},
    "int": ctypes.c_int,
}


def assert_compiles(facts):
    lines = [f'#include "{header}"' for header in HEADERS] + [f'_Static_assert({fact}, "{fact}");' for fact in facts]
    done = subprocess.run(["cc", "-fsyntax-only", "-xc", "-"], input="\n".join(lines), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_each_field_is_where_the_header_puts_it():
    facts = []
    for name, struct in vars(structs).items():
        if name.endswith("Struct"):
            c_name = "hearth" + re.sub("[A-Z]", r"_\g<0>", name.removesuffix("Struct")).lower()
            for field, _ in struct._fields_:
                facts.append(f"offsetof({c_name}, {field}) == {getattr(struct, field).offset}")
                facts.append(f"sizeof((({c_name} *)0)->{field}) == {getattr(struct, field).size}")
            if name in ("StringStruct", "TensorStruct", "ImageStruct", "LogprobStruct", "ToolCallStruct"):
                facts.append(f"sizeof({c_name}) == {ctypes.sizeof(struct)}")
    assert len(facts) > 150
    assert_compiles(facts)


def test_each_number_is_the_headers():
    numbers = {member.name: member.value for enum in (codes.Unary, codes.Binary, codes.Reduction) for member in enum}
    numbers |= {error.code: status for status, error in errors._BY_STATUS.items()}
    numbers |= {name: number for number, name in tensors.TYPE_NAMES.items()} | {"ALL_AXES": codes.ALL_AXES}
    assert_compiles(f"HEARTH_{name.upper()} == {number}" for name, number in numbers.items())


def test_each_function_takes_what_the_header_says():
    text = " ".join(header.read_text() for header in HEADERS)
    declared = {
        name: [result, *([] if parameters == "void" else parameters.split(","))]
        for result, name, parameters in re.findall(r"\nHEARTH_API ([^(;]*?)hearth_(\w+)\(([^)]*)\);", text)
    }
    for name, ours in signatures.SIGNATURES.items():
        assert (ours[0] is signatures.ERROR) == (declared[name][0] == "hearth_error *"), name
        for own, theirs in zip(ours, declared[name], strict=True):
            if "*" in theirs:
                assert own in (signatures.ERROR, ctypes.c_void_p, ctypes.c_char_p) or hasattr(own, "contents"), name
            else:
                assert own is SCALARS[theirs.split()[0]], name


def test_the_version_is_the_librarys(libhearth):
    libhearth.hearth_version.restype = ctypes.c_char_p
    assert hearth.__version__ == libhearth.hearth_version().decode()
