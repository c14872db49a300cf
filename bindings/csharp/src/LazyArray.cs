using Hearth.Interop;
using static Hearth.Interop.NativeArray;

namespace Hearth;

/// <summary>
/// An array that never changes. An operation is checked and recorded, and computed only when a result is read. A
/// negative axis counts from the end, and no type is converted unasked. Disposing frees it sooner than the collector.
/// </summary>
public sealed unsafe class LazyArray : IDisposable
{
    internal LazyArray(ArrayContext context, nint array, object? needs)
    {
        (Context, Handle) = (context, new NativeHandle(array, hearth_array_free, nameof(LazyArray), needs));
        CTensor* tensor = hearth_array_tensor(array);
        (Type, Shape) = (tensor->Type, new Span<long>(tensor->Shape, (int)tensor->Rank).ToArray());
        if (tensor->Data != null)
            Weigh();
    }

    /// <summary>The context that it belongs to.</summary>
    public ArrayContext Context { get; }

    /// <summary>The type of the elements.</summary>
    public ElementType Type { get; }

    /// <summary>The size of each dimension.</summary>
    public IReadOnlyList<long> Shape { get; }

    internal NativeHandle Handle { get; }

#pragma warning disable CS1591 // Element by element, broadcasting as NumPy does.
    public static LazyArray operator -(LazyArray x) => x.Apply(UnaryFunction.Negate);
    public static LazyArray operator +(LazyArray a, LazyArray b) => a.Apply(BinaryFunction.Add, b);
    public static LazyArray operator -(LazyArray a, LazyArray b) => a.Apply(BinaryFunction.Subtract, b);
    public static LazyArray operator *(LazyArray a, LazyArray b) => a.Apply(BinaryFunction.Multiply, b);
    public static LazyArray operator /(LazyArray a, LazyArray b) => a.Apply(BinaryFunction.Divide, b);
    public static LazyArray operator +(LazyArray a, float b) => a + a.Context.Scalar(b);
    public static LazyArray operator -(LazyArray a, float b) => a - a.Context.Scalar(b);
    public static LazyArray operator *(LazyArray a, float b) => a * a.Context.Scalar(b);
    public static LazyArray operator /(LazyArray a, float b) => a / a.Context.Scalar(b);
    public static LazyArray operator +(float a, LazyArray b) => b.Context.Scalar(a) + b;
    public static LazyArray operator -(float a, LazyArray b) => b.Context.Scalar(a) - b;
    public static LazyArray operator *(float a, LazyArray b) => b.Context.Scalar(a) * b;
    public static LazyArray operator /(float a, LazyArray b) => b.Context.Scalar(a) / b;
#pragma warning restore CS1591

    /// <summary><paramref name="a"/> where the boolean condition holds, and <paramref name="b"/> elsewhere.</summary>
    public static LazyArray Where(LazyArray condition, LazyArray a, LazyArray b) =>
        condition.Record([a, b], x => hearth_array_where(x[0], x[1], x[2]));

    /// <summary>Joins arrays along an axis.</summary>
    public static LazyArray Concatenate(IReadOnlyList<LazyArray> arrays, int axis = 0) => arrays.Count == 0
        ? throw HearthException.Invalid("there are no arrays to concatenate")
        : arrays[0].Context.Record([.. arrays], (_, x, arguments) =>
            hearth_array_concatenate(arguments.Copy<nint>(x), (nuint)x.Length, axis));

    /// <summary>
    /// softmax(queries . keys * scale + mask) . values, all [batch, tokens, heads, size]. A scale of 0 means
    /// 1 / sqrt(size). If causal, the queries are the last tokens of the keys, and see none after their own.
    /// </summary>
    public static LazyArray Attention(
        LazyArray queries,
        LazyArray keys,
        LazyArray values,
        LazyArray? mask = null,
        float scale = 0,
        bool causal = false) =>
        queries.Record([keys, values, mask], x => hearth_array_attention(x[0], x[1], x[2], x[3], scale, causal));

    /// <summary>Computes the array if need be, and copies it.</summary>
    public Tensor ToTensor()
    {
        Context.Evaluate(this);
        return Context.With([this], x => hearth_array_tensor(x[0])->Data == null && !Shape.Contains(0)
            ? throw HearthException.Invalid("weights cannot be read; use Linear or Take")
            : Tensor.Copy(hearth_array_tensor(x[0])));
    }

    /// <summary>Computes the array if need be, and copies its elements, which must be of this type.</summary>
    public T[] ToArray<T>() where T : unmanaged => [.. ToTensor().AsSpan<T>()];

    /// <summary>A function of each element.</summary>
    public LazyArray Apply(UnaryFunction function) => Record([], x => hearth_array_unary(function, x[0]));

    /// <summary>A function of this array's elements and another's.</summary>
    public LazyArray Apply(BinaryFunction function, LazyArray other) =>
        Record([other], x => hearth_array_binary(function, x[0], x[1]));

    /// <summary>The elements in another type.</summary>
    public LazyArray Cast(ElementType type) => Record([], x => hearth_array_cast(x[0], type));

    /// <summary>Reduces an axis, or else all elements.</summary>
    public LazyArray Reduce(Reduction function, int? axis = null, bool keepAxis = false) =>
        Record([], x => hearth_array_reduce(function, x[0], axis ?? int.MaxValue, keepAxis));

    /// <summary>Softmax along an axis.</summary>
    public LazyArray Softmax(int axis = -1) => Record([], x => hearth_array_softmax(x[0], axis));

    /// <summary>Another shape, in which one size may be -1, for what is left.</summary>
    public LazyArray Reshape(params long[] shape) => Context.Record([this], (_, x, arguments) =>
        hearth_array_reshape(x[0], arguments.Copy<long>(shape), (nuint)shape.Length));

    /// <summary>The result's axis i is this array's axes[i]. Without axes, their order is reversed.</summary>
    public LazyArray Transpose(params int[] axes) => Context.Record([this], (_, x, arguments) =>
        hearth_array_transpose(x[0], axes is [] ? null : arguments.Copy<int>(axes), (nuint)axes.Length));

    /// <summary>As start:stop:step in Python. A bound beyond an end means that end.</summary>
    public LazyArray Slice(int axis, long start, long stop, long step = 1) =>
        Record([], x => hearth_array_slice(x[0], axis, start, stop, step));

    /// <summary>Replaces the axis with the shape of the int or long indices.</summary>
    public LazyArray Take(LazyArray indices, int axis = 0) =>
        Record([indices], x => hearth_array_take(x[0], x[1], axis));

    /// <summary>NumPy's matmul.</summary>
    public LazyArray MatMul(LazyArray other) => Record([other], x => hearth_array_matmul(x[0], x[1]));

    /// <summary>
    /// This matrix [outputs, columns], packed for Linear and Take, and quantised to "Q4_0" or "Q8_0" if asked.
    /// </summary>
    public LazyArray ToWeights(string? encoding = null) =>
        Context.Record([this], (_, x, arguments) => hearth_array_weights(x[0], arguments.Text(encoding)));

    /// <summary>This array times the transpose of the weights, plus the bias.</summary>
    public LazyArray Linear(LazyArray weights, LazyArray? bias = null) =>
        Record([weights, bias], x => hearth_array_linear(x[0], x[1], x[2]));

    /// <summary>A layer norm along the last axis.</summary>
    public LazyArray LayerNorm(LazyArray scale, LazyArray? bias = null, float epsilon = 1e-5f) =>
        Record([scale, bias], x => hearth_array_layer_norm(x[0], x[1], x[2], epsilon));

    /// <summary>An RMS norm along the last axis.</summary>
    public LazyArray RmsNorm(LazyArray scale, float epsilon = 1e-5f) =>
        Record([scale], x => hearth_array_rms_norm(x[0], x[1], epsilon));

    /// <summary>
    /// Turns each head of [..., tokens, heads, size]: pair i of token t by (offset + t) * frequencies[i].
    /// </summary>
    public LazyArray Rope(LazyArray frequencies, long offset = 0, bool adjacent = false) =>
        Record([frequencies], x => hearth_array_rope(x[0], x[1], offset, adjacent));

    /// <summary>Its type and shape.</summary>
    public override string ToString() => $"{Type} [{string.Join(", ", Shape)}]";

    /// <summary>Frees the array, once no other needs it.</summary>
    public void Dispose() => Handle.Dispose();

    /// <summary>Tells the collector that the array has its data now.</summary>
    internal void Weigh() =>
        Handle.Weigh(Shape.Aggregate((long)Native.hearth_type_size(Type), (bytes, size) => bytes * size));

    private LazyArray Record(LazyArray?[] others, Func<nint[], nint> operation) =>
        Context.Record([this, .. others], (_, operands, _) => operation(operands));
}
