"""hearth_array.h through ctypes. Nothing is swept until the context closes."""

import ctypes
import json
import re
from ctypes import POINTER, byref, c_bool, c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p

import numpy as np

from tests.support.library import HearthError
from tests.support.paths import ROOT
from tests.support.session import NUMBERS, TYPES, Tensor

HEADER = (ROOT / "include/hearth_array.h").read_text()
FUNCTIONS = {name.lower(): int(number) for name, number in re.findall(r"^    HEARTH_(\w+) = (\d+)", HEADER, re.M)}
ALL_AXES = 2**31 - 1
SCALARS = {"bool": c_bool, "float": c_float, "int64_t": c_int64, "size_t": c_size_t}
PARAMETERS = {
    name: [c_void_p if "*" in each else SCALARS.get(each.split()[0], c_int) for each in parameters.split(",")]
    for name, parameters in re.findall(r"^HEARTH_API [^(]*\bhearth_(\w+)\(([^)]*)\)", HEADER, re.M)
}


def listed(kind, items):
    return (kind * len(items))(*items), len(items)


class Arrays:
    """`arrays.softmax(x, 0)` is hearth_array_softmax(x, 0). NumPy arrays are borrowed where an array is wanted."""

    def __init__(self, library, **settings):
        self.library, self.borrowed, self.context, options = library, [], c_void_p(), c_void_p()
        self.check(self.call("options_create", byref(options)))
        self.check(self.call("options_set_json", options, json.dumps(settings).encode()))
        error = self.call("array_context_create", options, byref(self.context))
        self.call("options_free", options)
        self.check(error)

    def call(self, name, *arguments):
        function = self.library[f"hearth_{name}"]
        function.restype, function.argtypes = c_void_p, PARAMETERS.get(name, [c_void_p] * len(arguments))
        return function(*arguments)

    def check(self, error):
        if error:
            code, message = (c_char_p(self.call(f"error_{part}", error)).value.decode() for part in ("code", "message"))
            self.call("error_free", error)
            raise HearthError(code, message)

    def close(self):
        self.call("array_context_free", self.context)

    def borrow(self, values, type_name=None):
        values = np.require(values, requirements="CA")
        self.borrowed.append(values)
        shape, rank = listed(c_int64, values.shape)
        tensor = Tensor(None, NUMBERS[type_name or values.dtype.name], rank, shape, values.ctypes.data)
        return self.call("array_borrow", self.context, byref(tensor), None, None)

    def __getattr__(self, name):
        def record(*arguments):
            return self.call(f"array_{name}", *(self.borrow(x) if isinstance(x, np.ndarray) else x for x in arguments))

        return record

    def apply(self, function, *operands):
        return (self.unary if len(operands) == 1 else self.binary)(FUNCTIONS[function], *operands)

    def shaped(self, x, *shape):
        return self.reshape(x, *listed(c_int64, shape))

    def read(self, *arrays):
        """Evaluates them together, and returns the first."""
        self.check(self.eval(*listed(c_void_p, arrays)))
        tensor = ctypes.cast(self.tensor(arrays[0]), POINTER(Tensor)).contents
        result = np.empty(tensor.shape[: tensor.rank], TYPES[tensor.type])
        ctypes.memmove(result.ctypes.data, tensor.data, result.nbytes)
        return result

    def describe(self):
        text = c_char_p()
        self.check(self.context_describe(self.context, byref(text)))
        description = json.loads(text.value)
        self.call("free", text)
        return description
