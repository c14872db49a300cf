using System.Runtime.InteropServices;

namespace Hearth.Interop;

/// <summary>Owns a handle of the library, which counts references itself: so any order of release will do.</summary>
internal sealed class NativeHandle : SafeHandle
{
    private readonly Action<nint> free;
    private readonly string owner;
    private volatile bool isDisposed;
    private long weight;

    public NativeHandle(nint pointer, Action<nint> free, string owner, object? needs = null) : base(0, true)
    {
        (this.free, this.owner, Needs) = (free, owner, needs);
        SetHandle(pointer);
    }

    /// <summary>
    /// Managed things that the native object refers to, such as a model's bytes or a notice's listener.
    /// </summary>
    public object? Needs { get; private set; }

    public override bool IsInvalid => handle == 0;

    /// <summary>Tells the collector how much it would gain by finalising this.</summary>
    public void Weigh(long bytes)
    {
        if (bytes > 0 && Interlocked.CompareExchange(ref weight, bytes, 0) == 0)
            GC.AddMemoryPressure(bytes);
    }

    /// <summary>The pointer, which a Dispose on another thread does not free until the lease ends.</summary>
    public Lease Share() => Borrow(null);

    /// <summary>Likewise, for a handle that serves one thread at a time: other threads wait.</summary>
    public Lease Lock() => Borrow(this);

    /// <summary>Keeps the pointer valid until a matching DangerousRelease.</summary>
    public void Hold()
    {
        if (isDisposed)
            throw new ObjectDisposedException(owner);
        bool added = false;
        DangerousAddRef(ref added);
    }

    private Lease Borrow(object? gate)
    {
        Hold();
        if (gate != null)
            Monitor.Enter(gate);
        return new Lease(this, gate);
    }

    protected override void Dispose(bool disposing)
    {
        isDisposed = true;
        base.Dispose(disposing);
    }

    protected override bool ReleaseHandle()
    {
        free(handle);
        Needs = null;
        if (weight > 0)
            GC.RemoveMemoryPressure(weight);
        return true;
    }

    public readonly ref struct Lease(NativeHandle owner, object? gate)
    {
        private readonly NativeHandle owner = owner;

        public static implicit operator nint(Lease lease) => lease.owner.handle;

        public void Dispose()
        {
            if (gate != null)
                Monitor.Exit(gate);
            owner.DangerousRelease();
        }
    }
}
