"""The structures and callbacks of the C headers. `TensorStruct` is hearth_tensor, and so on."""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
    string_at,
)


class StringStruct(Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t))

    def text(self, start: int = 0) -> str:
        return string_at(self.data + start, self.size - start).decode(errors="replace") if self.size > start else ""


class OptionInfoStruct(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("scope", c_int),
        ("type", c_char_p),
        ("range", c_char_p),
        ("default_value", c_char_p),
        ("help", c_char_p),
    )


class LogprobStruct(Structure):
    _fields_ = (("token", c_int32), ("logprob", c_float))


class ToolCallStruct(Structure):
    _fields_ = (("id", c_char_p), ("name", c_char_p), ("arguments", c_char_p))


class AnswerStruct(Structure):
    _fields_ = (
        ("text", StringStruct),
        ("tokens", POINTER(c_int32)),
        ("token_count", c_size_t),
        ("finish_reason", c_char_p),
        ("score", c_double),
        ("logprobs", POINTER(LogprobStruct)),
        ("logprobs_per_token", c_size_t),
        ("reasoning", StringStruct),
        ("tool_calls", POINTER(ToolCallStruct)),
        ("tool_call_count", c_size_t),
        ("end_token", c_int32),
    )


class ResultStruct(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("finish_reason", c_char_p),
        ("prompt_tokens", c_size_t),
        ("cached_tokens", c_size_t),
        ("new_tokens", c_size_t),
        ("seed", c_uint64),
        ("provider", c_char_p),
        ("prompt_seconds", c_double),
        ("decode_seconds", c_double),
        ("decode_steps", c_size_t),
        ("drafted_tokens", c_size_t),
        ("accepted_tokens", c_size_t),
    )


class TensorStruct(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("rank", c_size_t),
        ("shape", POINTER(c_int64)),
        ("data", c_void_p),
    )


class PortStruct(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("has_shape", c_bool),
        ("rank", c_size_t),
        ("shape", POINTER(c_int64)),
        ("symbols", POINTER(c_char_p)),
        ("optional", c_bool),
        ("labels", POINTER(TensorStruct)),
    )


class RowsStruct(Structure):
    _fields_ = (
        ("count", c_size_t),
        ("width", c_size_t),
        ("values", c_void_p),
        ("labels", POINTER(c_char_p)),
        ("best", POINTER(c_size_t)),
        ("order", POINTER(c_size_t)),
        ("tokens", POINTER(c_size_t)),
        ("errors", POINTER(c_char_p)),
        ("statuses", POINTER(c_int)),
    )


class ImageStruct(Structure):
    _fields_ = (
        ("pixels", c_void_p),
        ("width", c_size_t),
        ("height", c_size_t),
        ("channels", c_size_t),
        ("stride", c_size_t),
    )


class ProgressStruct(Structure):
    _fields_ = (("name", c_char_p), ("done", c_uint64), ("total", c_uint64))


class HubModelStruct(Structure):
    _fields_ = (("name", c_char_p), ("path", c_char_p), ("format", c_char_p), ("bytes", c_uint64))


NoticeCallback = CFUNCTYPE(None, c_char_p, c_void_p)
ConvertCallback = CFUNCTYPE(c_bool, c_uint64, c_uint64, c_void_p)
LogitsCallback = CFUNCTYPE(c_bool, c_size_t, c_void_p, c_size_t, c_void_p)
ProgressCallback = CFUNCTYPE(c_bool, POINTER(ProgressStruct), c_void_p)
HubModelCallback = CFUNCTYPE(c_bool, POINTER(HubModelStruct), c_void_p)
AnswerCallback = CFUNCTYPE(c_bool, c_size_t, POINTER(AnswerStruct), c_void_p)
ReleaseCallback = CFUNCTYPE(None, c_void_p)


class HubSettingsStruct(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("cache", c_char_p),
        ("endpoint", c_char_p),
        ("token", c_char_p),
        ("on_progress", ProgressCallback),
        ("on_notice", NoticeCallback),
        ("user", c_void_p),
    )


class ServiceSettingsStruct(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("route", c_char_p),
        ("model", c_char_p),
        ("options", c_void_p),
        ("remote", c_char_p),
        ("remote_model", c_char_p),
        ("remote_key", c_char_p),
        ("remote_timeout", c_double),
    )


class RequestSettingsStruct(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("options", c_void_p),
        ("get_model", c_void_p),
        ("return_model", c_void_p),
        ("on_source", c_void_p),
        ("on_answer", AnswerCallback),
        ("user", c_void_p),
    )
