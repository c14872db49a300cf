namespace Hearth.GenAI;

/// <summary>A failure. If the library reported it, the inner exception is a <see cref="HearthException"/>.</summary>
public class OnnxRuntimeGenAIException : Exception
{
    internal OnnxRuntimeGenAIException(string message, Exception? cause = null) : base(message, cause)
    {
    }

    internal static T Guard<T>(Func<T> call)
    {
        try
        {
            return call();
        }
        catch (Exception error) when (error is HearthException or OperationCanceledException)
        {
            throw new OnnxRuntimeGenAIException(error.Message, error);
        }
    }

    internal static void Guard(Action call) => Guard(() =>
    {
        call();
        return 0;
    });
}

/// <summary>GenAI shuts down when this is disposed. Hearth has nothing to shut down.</summary>
public sealed class OgaHandle : IDisposable
{
    /// <summary>Has no effect.</summary>
    public void Dispose()
    {
    }
}

/// <summary>GenAI's switches for its log and its telemetry, neither of which Hearth has.</summary>
public static class Utils
{
    /// <summary>Has no effect.</summary>
    public static void SetLogBool(string name, bool value)
    {
    }

    /// <summary>Has no effect.</summary>
    public static void SetLogString(string name, string value)
    {
    }

    /// <summary>Has no effect.</summary>
    public static void DisableTelemetryEvents()
    {
    }
}
