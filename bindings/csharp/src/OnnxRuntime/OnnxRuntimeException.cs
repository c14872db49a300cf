namespace Hearth.OnnxRuntime;

/// <summary>A failure. If the library reported it, the inner exception is a <see cref="HearthException"/>.</summary>
public class OnnxRuntimeException : Exception
{
    private OnnxRuntimeException(string code, string message, Exception? cause)
        : base($"[ErrorCode:{code}] {message}", cause)
    {
    }

    internal static OnnxRuntimeException Invalid(string message) => new("InvalidArgument", message, null);

    internal static OnnxRuntimeException Failure(string message) => new("Fail", message, null);

    internal static T Guard<T>(Func<T> call)
    {
        try
        {
            return call();
        }
        catch (HearthException error)
        {
            string code = error.Status switch
            {
                HearthStatus.InvalidInput => "InvalidArgument",
                HearthStatus.NotFound => "NoSuchFile",
                HearthStatus.Damaged => "InvalidProtobuf",
                HearthStatus.Unsupported => "NotImplemented",
                _ => "Fail",
            };
            throw new OnnxRuntimeException(code, error.Message, error);
        }
    }
}
