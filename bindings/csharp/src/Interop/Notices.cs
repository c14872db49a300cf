using System.Collections.Concurrent;
using System.Diagnostics;
using System.Runtime.InteropServices;

namespace Hearth.Interop;

/// <summary>
/// A listener that the library knows by number. A strong GCHandle would keep alive a model that the listener refers to,
/// and a weak one could be freed before the finaliser of the last handle that reports to it.
/// </summary>
internal sealed class Notices
{
    private static readonly ConcurrentDictionary<nint, WeakReference<Notices>> all = new();
    private static int count;

    public Notices(Action<string> listener)
    {
        Listener = listener;
        all[Id] = new WeakReference<Notices>(this);
    }

    ~Notices() => all.TryRemove(Id, out _);

    public nint Id { get; } = Interlocked.Increment(ref count);

    public Action<string> Listener { get; }

    [UnmanagedCallersOnly]
    public static unsafe void Deliver(byte* message, nint id)
    {
        if (all.TryGetValue(id, out var entry) && entry.TryGetTarget(out var notices))
            notices.Tell(Utf8.Read(message));
    }

    /// <summary>An exception must not unwind through the library, and a notice is no reason to fail.</summary>
    public void Tell(string message)
    {
        try
        {
            Listener(message);
        }
        catch (Exception error)
        {
            Trace.TraceError($"Hearth: OnNotice failed on \"{message}\": {error}");
        }
    }
}
