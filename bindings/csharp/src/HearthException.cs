using Hearth.Interop;

namespace Hearth;

/// <summary>The kind of a failure. Later releases may add values.</summary>
public enum HearthStatus
{
    /// <summary>No failure.</summary>
    Ok = 0,
    /// <summary>A wrong argument, option, message or token.</summary>
    InvalidInput = 1,
    /// <summary>More tokens than the model's context holds.</summary>
    ContextExceeded = 2,
    /// <summary>No such model, or a part of it is missing.</summary>
    NotFound = 3,
    /// <summary>A cut, foreign or inconsistent model file.</summary>
    Damaged = 4,
    /// <summary>A sound model that needs something Hearth lacks.</summary>
    Unsupported = 5,
    /// <summary>The system's memory, or the <c>memory</c> budget.</summary>
    OutOfMemory = 6,
    /// <summary>A file or thread operation failed.</summary>
    System = 7,
    /// <summary>The hub or the remote failed.</summary>
    Network = 8,
    /// <summary>A provider is unavailable, or failed.</summary>
    Device = 9,
    /// <summary>The call was cancelled. This is thrown as an <see cref="OperationCanceledException"/>.</summary>
    Cancelled = 10,
}

/// <summary>A failure that the library reports. Every object stays usable after one.</summary>
/// <param name="status">Its kind.</param>
/// <param name="message">The cause and the cure.</param>
public class HearthException(HearthStatus status, string message) : Exception(message)
{
    /// <summary>The kind of the failure.</summary>
    public HearthStatus Status { get; } = status;

    /// <summary>Takes a hearth_error over.</summary>
    internal static unsafe void Check(nint error, CancellationToken cancellationToken = default)
    {
        if (error == 0)
            return;
        HearthStatus status = Native.hearth_error_status(error);
        string message = Utf8.Read(Native.hearth_error_message(error));
        Native.hearth_error_free(error);
        throw status == HearthStatus.Cancelled
            ? new OperationCanceledException(message, cancellationToken)
            : new HearthException(status, message);
    }

    internal static HearthException Invalid(string message) => new(HearthStatus.InvalidInput, message);
}
