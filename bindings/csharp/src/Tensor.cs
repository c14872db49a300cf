using System.Buffers;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using Hearth.Interop;

namespace Hearth;

/// <summary>The type of a tensor's elements. The numbers are ONNX's.</summary>
public enum ElementType
{
    /// <summary><see cref="float"/>.</summary>
    Float32 = 1,
    /// <summary><see cref="byte"/>.</summary>
    UInt8 = 2,
    /// <summary><see cref="sbyte"/>.</summary>
    Int8 = 3,
    /// <summary><see cref="ushort"/>.</summary>
    UInt16 = 4,
    /// <summary><see cref="short"/>.</summary>
    Int16 = 5,
    /// <summary><see cref="int"/>.</summary>
    Int32 = 6,
    /// <summary><see cref="long"/>.</summary>
    Int64 = 7,
    /// <summary><see cref="string"/>.</summary>
    String = 8,
    /// <summary><see cref="bool"/>.</summary>
    Bool = 9,
    /// <summary><see cref="Half"/>.</summary>
    Float16 = 10,
    /// <summary><see cref="double"/>.</summary>
    Float64 = 11,
    /// <summary><see cref="uint"/>.</summary>
    UInt32 = 12,
    /// <summary><see cref="ulong"/>.</summary>
    UInt64 = 13,
    /// <summary><see cref="OnnxRuntime.BFloat16"/>.</summary>
    BFloat16 = 16,
}

/// <summary>Dense, row-major elements in managed memory, with a shape. It needs no disposing.</summary>
public abstract class Tensor
{
    private readonly long[] shape;

    private protected Tensor(ElementType type, long[] shape, int length)
    {
        if (shape.Any(size => size < 0) || shape.Aggregate(1.0, (count, size) => count * size) != length)
            throw HearthException.Invalid($"{length} elements do not make the shape [{string.Join(", ", shape)}]");
        (Type, this.shape, Length) = (type, [.. shape], length);
    }

    /// <summary>The type of the elements.</summary>
    public ElementType Type { get; }

    /// <summary>The size of each dimension.</summary>
    public IReadOnlyList<long> Shape => shape.AsReadOnly();

    /// <summary>How many elements there are.</summary>
    public int Length { get; }

    /// <summary>A tensor over the array, which is not copied. Without a shape it is a vector.</summary>
    public static Tensor Create<T>(T[] elements, params long[] shape)
    {
        ArgumentNullException.ThrowIfNull(elements);
        return Create<T>(elements.AsMemory(), shape is [] ? [elements.Length] : shape);
    }

    /// <summary>A tensor over the memory, which is not copied. An empty shape makes a scalar.</summary>
    public static Tensor Create<T>(Memory<T> elements, long[] shape) =>
        new Of<T>(elements, shape ?? throw new ArgumentNullException(nameof(shape)));

    /// <summary>The elements, which must be of this type.</summary>
    public Span<T> AsSpan<T>() => AsMemory<T>().Span;

    /// <summary>The elements, which must be of this type.</summary>
    public Memory<T> AsMemory<T>() => this is Of<T> typed
        ? typed.Memory
        : throw HearthException.Invalid($"the tensor holds {Type}, not {typeof(T).Name}");

    /// <summary>Its type and shape.</summary>
    public override string ToString() => $"{Type} [{string.Join(", ", shape)}]";

    /// <summary>The elements of any type but strings, as they lie in memory.</summary>
    internal abstract Span<byte> Bytes { get; }

    internal unsafe CTensor Lend(Arguments arguments, string? name = null) => new()
    {
        Name = arguments.Text(name),
        Type = Type,
        Rank = (nuint)shape.Length,
        Shape = arguments.Copy<long>(shape),
        Data = Type == ElementType.String ? arguments.Strings(AsSpan<string>()) : arguments.Keep(Pin()),
    };

    internal static unsafe Tensor Copy(CTensor* tensor)
    {
        long[] shape = new Span<long>(tensor->Shape, (int)tensor->Rank).ToArray();
        long length = shape.Aggregate(1L, (count, size) => count * size);
        if (length * (long)Native.hearth_type_size(tensor->Type) > Array.MaxLength)
            throw new HearthException(
                HearthStatus.OutOfMemory,
                $"a tensor of [{string.Join(", ", shape)}] is over 2 GiB; use smaller batches");
        Tensor copy = Allocate(tensor->Type, shape, (int)length);
        if (tensor->Type != ElementType.String)
            new Span<byte>(tensor->Data, copy.Bytes.Length).CopyTo(copy.Bytes);
        else
            for (int i = 0; i < length; i++)
                copy.AsSpan<string>()[i] = ((CString*)tensor->Data)[i].ToString();
        return copy;
    }

    internal static Tensor Allocate(ElementType type, long[] shape, int length) => type switch
    {
        ElementType.Float32 => new Of<float>(new float[length], shape),
        ElementType.UInt8 => new Of<byte>(new byte[length], shape),
        ElementType.Int8 => new Of<sbyte>(new sbyte[length], shape),
        ElementType.UInt16 => new Of<ushort>(new ushort[length], shape),
        ElementType.Int16 => new Of<short>(new short[length], shape),
        ElementType.Int32 => new Of<int>(new int[length], shape),
        ElementType.Int64 => new Of<long>(new long[length], shape),
        ElementType.String => new Of<string>(Enumerable.Repeat("", length).ToArray(), shape),
        ElementType.Bool => new Of<bool>(new bool[length], shape),
        ElementType.Float16 => new Of<Half>(new Half[length], shape),
        ElementType.Float64 => new Of<double>(new double[length], shape),
        ElementType.UInt32 => new Of<uint>(new uint[length], shape),
        ElementType.UInt64 => new Of<ulong>(new ulong[length], shape),
        ElementType.BFloat16 => new Of<OnnxRuntime.BFloat16>(new OnnxRuntime.BFloat16[length], shape),
        _ => throw new HearthException(HearthStatus.Unsupported, $"no C# type stands for the element type {type}"),
    };

    private protected abstract MemoryHandle Pin();

    private sealed class Of<T>(Memory<T> elements, long[] shape) : Tensor(Elements.TypeOf<T>(), shape, elements.Length)
    {
        public Memory<T> Memory => elements;

        internal override Span<byte> Bytes => Type == ElementType.String
            ? throw HearthException.Invalid("strings have no fixed bytes; read them as strings")
            : MemoryMarshal.CreateSpan(
                ref Unsafe.As<T, byte>(ref MemoryMarshal.GetReference(elements.Span)),
                checked(elements.Length * Unsafe.SizeOf<T>()));

        private protected override MemoryHandle Pin() => elements.Pin();
    }
}

/// <summary>Which C# type stands for which element type.</summary>
internal static class Elements
{
    private static readonly Dictionary<Type, ElementType> types = new()
    {
        [typeof(float)] = ElementType.Float32,
        [typeof(byte)] = ElementType.UInt8,
        [typeof(sbyte)] = ElementType.Int8,
        [typeof(ushort)] = ElementType.UInt16,
        [typeof(short)] = ElementType.Int16,
        [typeof(int)] = ElementType.Int32,
        [typeof(long)] = ElementType.Int64,
        [typeof(string)] = ElementType.String,
        [typeof(bool)] = ElementType.Bool,
        [typeof(Half)] = ElementType.Float16,
        [typeof(OnnxRuntime.Float16)] = ElementType.Float16,
        [typeof(double)] = ElementType.Float64,
        [typeof(uint)] = ElementType.UInt32,
        [typeof(ulong)] = ElementType.UInt64,
        [typeof(OnnxRuntime.BFloat16)] = ElementType.BFloat16,
    };

    public static ElementType TypeOf<T>() => types.TryGetValue(typeof(T), out ElementType type)
        ? type
        : throw HearthException.Invalid($"a tensor cannot hold {typeof(T).Name}; use numbers, booleans or strings");

    /// <summary>The type that a program written for ONNX Runtime expects.</summary>
    public static Type OnnxRuntimeTypeOf(ElementType type) => type == ElementType.Float16
        ? typeof(OnnxRuntime.Float16)
        : types.First(pair => pair.Value == type).Key;
}
