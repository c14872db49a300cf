"""The library's JSON reader accepts what Python's does, and puts a fault on the same line."""

import ctypes
import json
import random
import re

SAMPLE = '{"": [1, -0.5e+3, true, false, null, [], NaN],\r\n\t"é": {"x": "\\ud83d\\ude00\\u00e9\\/",\n "": -Infinity}}'


def fault_line_in_python(text):
    """None if the text is sound, and 0 for a fault whose line Python omits or has moved between versions."""
    try:
        json.dumps(json.loads(text.decode(), object_pairs_hook=list), ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        return 0 if "trailing comma" in error.msg else error.lineno
    except UnicodeError:
        return 0
    return None


def fault_line_in_hearth(library, options, text):
    error = ctypes.c_void_p(library.hearth_options_set_json(options, text))
    place = re.match(rb"invalid JSON at line (\d+)", library.hearth_error_message(error))
    library.hearth_error_free(error)
    return int(place[1]) if place else None


def test_edited_texts_are_judged_as_in_python(libhearth):
    libhearth.hearth_options_create.restype = ctypes.c_void_p
    libhearth.hearth_options_set_json.restype = ctypes.c_void_p
    libhearth.hearth_error_message.restype = ctypes.c_char_p
    options = ctypes.c_void_p()
    assert libhearth.hearth_options_create(ctypes.byref(options)) is None
    sample, generator, sound = SAMPLE.encode(), random.Random(1), 0
    for _ in range(20_000):
        at = generator.randrange(len(sample))
        inserted = bytes(generator.choices(sample, k=generator.randrange(3)))
        text = sample[:at] + inserted + sample[at + generator.randrange(4) :]
        expected, actual = fault_line_in_python(text), fault_line_in_hearth(libhearth, options, text)
        assert actual if expected == 0 else actual == expected, text
        sound += expected is None
    libhearth.hearth_options_free(options)
    assert 1000 < sound < 19_000
