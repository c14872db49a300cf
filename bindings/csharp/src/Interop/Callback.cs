using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;

namespace Hearth.Interop;

/// <summary>The state of a call with callbacks. It carries their exception round the library's frames.</summary>
internal abstract class Callback : IDisposable
{
    private GCHandle self;
    private ExceptionDispatchInfo? failure;

    protected Callback() => self = GCHandle.Alloc(this);

    /// <summary>For the `user` argument.</summary>
    protected nint User => GCHandle.ToIntPtr(self);

    protected static T From<T>(nint user) where T : Callback => (T)GCHandle.FromIntPtr(user).Target!;

    /// <summary>Gives C's false if the action throws.</summary>
    protected byte Attempt(Action action)
    {
        try
        {
            action();
            return 1;
        }
        catch (Exception error)
        {
            failure ??= ExceptionDispatchInfo.Capture(error);
            return 0;
        }
    }

    /// <summary>Throws a callback's exception, or else the call's error.</summary>
    protected void Check(nint error, CancellationToken cancellationToken)
    {
        if (failure != null)
        {
            Native.hearth_error_free(error);
            failure.Throw();
        }
        HearthException.Check(error, cancellationToken);
    }

    public void Dispose() => self.Free();
}
