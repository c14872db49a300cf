using Hearth.Interop;

namespace Hearth;

/// <summary>
/// Makes lazy arrays, and has the provider and the threads that compute them. Threads take turns at it.
/// </summary>
public sealed unsafe class ArrayContext : IDisposable
{
    private readonly NativeHandle handle;
    private readonly object turn = new();

    /// <summary>A context on the provider that the options name.</summary>
    public ArrayContext(HearthOptions? options = null)
    {
        using var arguments = new Arguments();
        nint context;
        HearthException.Check(NativeArray.hearth_array_context_create(arguments.Options(options), &context));
        handle = new NativeHandle(context, Free, nameof(ArrayContext), options?.Notices);
    }

    /// <summary>Takes the native context, and the native arrays of the operands.</summary>
    internal delegate nint Operation(nint context, nint[] operands, Arguments arguments);

    /// <summary>A copy of the elements. Without a shape it is a vector.</summary>
    public LazyArray Create<T>(T[] elements, params long[] shape) where T : unmanaged =>
        Create(Tensor.Create(elements, shape));

    /// <summary>A copy of the tensor.</summary>
    public LazyArray Create(Tensor tensor) => Record([], (context, _, arguments) =>
        NativeArray.hearth_array_copy(context, arguments.Copy<CTensor>([tensor.Lend(arguments)])));

    /// <summary>A float of rank 0.</summary>
    public LazyArray Scalar(float value) =>
        Record([], (context, _, _) => NativeArray.hearth_array_scalar(context, value));

    /// <summary>RoPE's usual frequencies for turning <paramref name="size"/> values of a head.</summary>
    public LazyArray RopeFrequencies(int size, float theta = 10000)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(size);
        return Record([], (context, _, _) => NativeArray.hearth_array_rope_frequencies(context, (nuint)size, theta));
    }

    /// <summary>Computes these arrays in one run, which shares what they have in common.</summary>
    public void Evaluate(params LazyArray[] arrays) => With(arrays, operands =>
    {
        fixed (nint* first = operands)
            HearthException.Check(NativeArray.hearth_array_eval(first, (nuint)operands.Length));
        Array.ForEach(arrays, array => array.Weigh());
        return 0;
    });

    /// <summary>Frees the context. Its arrays can still be read, but take no new operations.</summary>
    public void Dispose() => handle.Dispose();

    internal LazyArray Record(LazyArray?[] operands, Operation operation) => With(operands, pointers =>
    {
        using var context = handle.Share();
        using var arguments = new Arguments();
        nint array = NativeArray.hearth_array_keep(operation(context, pointers, arguments));
        NativeArray.hearth_array_context_sweep(context);
        nint error = NativeArray.hearth_array_check(array);
        if (error != 0)
            NativeArray.hearth_array_free(array);
        HearthException.Check(error);
        return new LazyArray(this, array, handle.Needs);
    });

    /// <summary>Takes the context's turn, and holds the arrays meanwhile. A null one is passed as NULL.</summary>
    internal T With<T>(LazyArray?[] arrays, Func<nint[], T> use)
    {
        List<NativeHandle> held = [];
        try
        {
            foreach (LazyArray array in arrays.OfType<LazyArray>())
            {
                if (array.Context != this)
                    throw HearthException.Invalid("the arrays belong to different contexts");
                array.Handle.Hold();
                held.Add(array.Handle);
            }
            lock (turn)
                return use(Array.ConvertAll(arrays, array => array?.Handle.DangerousGetHandle() ?? 0));
        }
        finally
        {
            held.ForEach(array => array.DangerousRelease());
        }
    }

    private void Free(nint context)
    {
        lock (turn)
            NativeArray.hearth_array_context_free(context);
    }
}
