"""Hearth's exceptions under onnxruntime's names."""

import hearth

Fail = RuntimeException = hearth.HearthError
InvalidArgument = hearth.InvalidInputError
NoSuchFile = hearth.NotFoundError
InvalidProtobuf = InvalidGraph = hearth.DamagedError
NotImplemented = hearth.UnsupportedError
EPFail = hearth.DeviceError
