"""An exception for each status of the library."""


class HearthError(RuntimeError):
    """Any failure in Hearth. The message names the cause and the cure, and `code` is the status as a word."""

    code = "unknown"


class InvalidInputError(HearthError, ValueError):
    """A wrong argument, option, message or token."""

    code = "invalid_input"


class ContextExceededError(InvalidInputError):
    """More tokens than the model's context holds."""

    code = "context_exceeded"


class NotFoundError(HearthError, FileNotFoundError):
    """No such model, or a part of it is missing."""

    code = "not_found"


class DamagedError(HearthError):
    """A cut, foreign or inconsistent model file."""

    code = "damaged"


class UnsupportedError(HearthError):
    """A sound model or request that needs something Hearth lacks."""

    code = "unsupported"


class OutOfMemoryError(HearthError, MemoryError):
    """The system's memory, or the `memory` budget."""

    code = "out_of_memory"


class OperatingSystemError(HearthError, OSError):
    """A file or thread operation failed."""

    code = "system"


class NetworkError(HearthError, ConnectionError):
    """The hub or the remote service failed, or could not be reached."""

    code = "network"


class DeviceError(HearthError):
    """A provider is unavailable, or its device failed."""

    code = "device"


class CancelledError(HearthError):
    """The call was cancelled. Ctrl-C raises KeyboardInterrupt instead."""

    code = "cancelled"


_BY_STATUS: dict[int, type[HearthError]] = {
    1: InvalidInputError,
    2: ContextExceededError,
    3: NotFoundError,
    4: DamagedError,
    5: UnsupportedError,
    6: OutOfMemoryError,
    7: OperatingSystemError,
    8: NetworkError,
    9: DeviceError,
    10: CancelledError,
}


def error_of(status: int, message: bytes) -> HearthError:
    return _BY_STATUS.get(status, HearthError)(message.decode(errors="replace"))
