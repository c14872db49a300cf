using System.Collections;
using System.Runtime.InteropServices;

namespace Hearth.OnnxRuntime.Tensors;

/// <summary>The type of a tensor's elements, by ONNX's numbers.</summary>
public enum TensorElementType
{
#pragma warning disable CS1591 // The names are those of the C# types.
    Float = 1,
    UInt8 = 2,
    Int8 = 3,
    UInt16 = 4,
    Int16 = 5,
    Int32 = 6,
    Int64 = 7,
    String = 8,
    Bool = 9,
    Float16 = 10,
    Double = 11,
    UInt32 = 12,
    UInt64 = 13,
    BFloat16 = 16,
#pragma warning restore CS1591
}

/// <summary>A tensor of any element type.</summary>
public abstract class TensorBase
{
    private protected TensorBase()
    {
    }

    /// <summary>The same memory, as the session takes it.</summary>
    internal abstract Tensor Share();

    /// <summary>The same memory, as a <see cref="DenseTensor{T}"/>.</summary>
    internal static TensorBase Over(Tensor tensor) => tensor.Type switch
    {
        ElementType.Float32 => Over<float>(tensor),
        ElementType.UInt8 => Over<byte>(tensor),
        ElementType.Int8 => Over<sbyte>(tensor),
        ElementType.UInt16 => Over<ushort>(tensor),
        ElementType.Int16 => Over<short>(tensor),
        ElementType.Int32 => Over<int>(tensor),
        ElementType.Int64 => Over<long>(tensor),
        ElementType.String => Over<string>(tensor),
        ElementType.Bool => Over<bool>(tensor),
        ElementType.Float64 => Over<double>(tensor),
        ElementType.UInt32 => Over<uint>(tensor),
        ElementType.UInt64 => Over<ulong>(tensor),
        ElementType.BFloat16 => Over<BFloat16>(tensor),
        _ => new DenseTensor<Float16>(
            MemoryMarshal.Cast<byte, Float16>(tensor.Bytes).ToArray(), SizesOf(tensor)),
    };

    private static DenseTensor<T> Over<T>(Tensor tensor) => new(tensor.AsMemory<T>(), SizesOf(tensor));

    private static int[] SizesOf(Tensor tensor) => [.. tensor.Shape.Select(size => checked((int)size))];
}

/// <summary>Elements with a shape. As a list, it has them in the order of its memory.</summary>
public abstract class Tensor<T> : TensorBase, IList<T>, IReadOnlyList<T>
{
    private readonly int[] dimensions, strides;

    private protected Tensor(ReadOnlySpan<int> dimensions, bool reverseStride)
    {
        (this.dimensions, strides, IsReversedStride) = ([.. dimensions], new int[dimensions.Length], reverseStride);
        int count = 1;
        for (int i = 0; i < Rank; i++)
        {
            int axis = reverseStride ? i : Rank - 1 - i;
            ArgumentOutOfRangeException.ThrowIfNegative(dimensions[axis], nameof(dimensions));
            strides[axis] = count;
            count = checked(count * dimensions[axis]);
        }
        Length = count;
    }

    /// <summary>How many elements there are.</summary>
    public long Length { get; }

    /// <summary>How many dimensions there are.</summary>
    public int Rank => dimensions.Length;

    /// <summary>Whether the first index varies fastest. A session takes no such tensor.</summary>
    public bool IsReversedStride { get; }

    /// <summary>The size of each dimension.</summary>
    public ReadOnlySpan<int> Dimensions => dimensions;

    /// <summary>How many elements apart the neighbours along each dimension are.</summary>
    public ReadOnlySpan<int> Strides => strides;

    int ICollection<T>.Count => (int)Length;

    int IReadOnlyCollection<T>.Count => (int)Length;

    bool ICollection<T>.IsReadOnly => false;

    private protected abstract Memory<T> Elements { get; }

    /// <summary>The element at these indices.</summary>
    public T this[params int[] indices] { get => this[indices.AsSpan()]; set => this[indices.AsSpan()] = value; }

    /// <summary>The element at these indices.</summary>
    public T this[ReadOnlySpan<int> indices]
    {
        get => GetValue(OffsetOf(indices));
        set => SetValue(OffsetOf(indices), value);
    }

    T IList<T>.this[int index] { get => GetValue(index); set => SetValue(index, value); }

    T IReadOnlyList<T>.this[int index] => GetValue(index);

    /// <summary>The element at this place in memory.</summary>
    public T GetValue(int index) => Elements.Span[index];

    /// <summary>Sets the element at this place in memory.</summary>
    public void SetValue(int index, T value) => Elements.Span[index] = value;

    /// <summary>Sets every element.</summary>
    public void Fill(T value) => Elements.Span.Fill(value);

    /// <summary>A copy.</summary>
    public Tensor<T> Clone() => ToDenseTensor();

    /// <summary>A copy.</summary>
    public DenseTensor<T> ToDenseTensor() => new(Elements.ToArray(), dimensions, IsReversedStride);

    /// <summary>A new tensor of the same shape.</summary>
    public Tensor<T> CloneEmpty() => new DenseTensor<T>(dimensions, IsReversedStride);

    /// <summary>The same memory in another shape.</summary>
    public Tensor<T> Reshape(ReadOnlySpan<int> dimensions) =>
        new DenseTensor<T>(Elements, dimensions, IsReversedStride);

    IEnumerator<T> IEnumerable<T>.GetEnumerator()
    {
        for (int i = 0; i < Length; i++)
            yield return GetValue(i);
    }

    IEnumerator IEnumerable.GetEnumerator() => ((IEnumerable<T>)this).GetEnumerator();

    int IList<T>.IndexOf(T item) => Enumerable.Range(0, (int)Length)
        .FirstOrDefault(i => EqualityComparer<T>.Default.Equals(GetValue(i), item), -1);

    bool ICollection<T>.Contains(T item) => ((IList<T>)this).IndexOf(item) >= 0;

    void ICollection<T>.CopyTo(T[] array, int arrayIndex) => Elements.CopyTo(array.AsMemory(arrayIndex));

    void ICollection<T>.Clear() => Elements.Span.Clear();

    void ICollection<T>.Add(T item) => throw FixedSize();

    bool ICollection<T>.Remove(T item) => throw FixedSize();

    void IList<T>.Insert(int index, T item) => throw FixedSize();

    void IList<T>.RemoveAt(int index) => throw FixedSize();

    internal override Tensor Share() => IsReversedStride
        ? throw new NotSupportedException("a session takes no tensor with reversed strides")
        : Tensor.Create(Elements, Array.ConvertAll(dimensions, size => (long)size));

    private static InvalidOperationException FixedSize() => new("a tensor's size is fixed");

    /// <summary>As in ONNX Runtime, indices may be left off, and only the whole offset is checked.</summary>
    private int OffsetOf(ReadOnlySpan<int> indices)
    {
        int offset = 0;
        for (int i = 0; i < Math.Min(indices.Length, Rank); i++)
            offset = checked(offset + indices[i] * strides[i]);
        return offset;
    }
}

/// <summary>A tensor in one block of memory.</summary>
public sealed class DenseTensor<T> : Tensor<T>
{
    /// <summary>A new vector.</summary>
    public DenseTensor(int length) : this([length])
    {
    }

    /// <summary>A new tensor.</summary>
    public DenseTensor(ReadOnlySpan<int> dimensions, bool reverseStride = false) : base(dimensions, reverseStride) =>
        Buffer = new T[Length];

    /// <summary>A tensor over the memory, which is not copied.</summary>
    public DenseTensor(Memory<T> memory, ReadOnlySpan<int> dimensions, bool reverseStride = false)
        : base(dimensions, reverseStride) => Buffer = memory.Length == Length
            ? memory
            : throw new ArgumentException($"the shape has {Length} elements, not {memory.Length}", nameof(memory));

    /// <summary>The elements.</summary>
    public Memory<T> Buffer { get; }

    private protected override Memory<T> Elements => Buffer;
}

/// <summary>Copies arrays into tensors of their shape.</summary>
public static class ArrayTensorExtensions
{
    /// <summary>A copy of the array.</summary>
    public static DenseTensor<T> ToTensor<T>(this T[] array) => new(array.ToArray(), [array.Length]);

    /// <summary>A copy of the array.</summary>
    public static DenseTensor<T> ToTensor<T>(this T[,] array) => ToTensor<T>((Array)array);

    /// <summary>A copy of the array.</summary>
    public static DenseTensor<T> ToTensor<T>(this T[,,] array) => ToTensor<T>((Array)array);

    /// <summary>A copy of the array.</summary>
    public static DenseTensor<T> ToTensor<T>(this T[,,,] array) => ToTensor<T>((Array)array);

    /// <summary>A copy of an array of any rank.</summary>
    public static DenseTensor<T> ToTensor<T>(this Array array) =>
        new(array.Cast<T>().ToArray(), Enumerable.Range(0, array.Rank).Select(array.GetLength).ToArray());
}
