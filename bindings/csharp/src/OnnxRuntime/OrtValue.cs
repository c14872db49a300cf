using System.Runtime.InteropServices;
using System.Text;
using Hearth.OnnxRuntime.Tensors;
using static Hearth.OnnxRuntime.OnnxRuntimeException;

namespace Hearth.OnnxRuntime;

/// <summary>A tensor, a sequence or a map. It is in managed memory, and so stays valid after it is disposed.</summary>
public sealed class OrtValue : IDisposable
{
    private readonly Tensor? tensor;
    private readonly OrtValue[]? parts;

    internal OrtValue(Tensor tensor) => (OnnxType, this.tensor) = (OnnxValueType.ONNX_TYPE_TENSOR, tensor);

    internal OrtValue(OnnxValueType kind, OrtValue[] parts) => (OnnxType, this.parts) = (kind, parts);

    /// <summary>Receives an element of a sequence.</summary>
    public delegate void SequenceElementVisitor(OrtValue ortValue, int index);

    /// <summary>Receives a map, as two tensors.</summary>
    public delegate void MapVisitor(OrtValue keys, OrtValue values);

    /// <summary>Its kind.</summary>
    public OnnxValueType OnnxType { get; }

    /// <summary>Whether it is a tensor.</summary>
    public bool IsTensor => tensor != null;

    /// <summary>Itself.</summary>
    public OrtValue Value => this;

    internal Tensor Tensor => tensor ?? throw Invalid($"the value is {OnnxType}, not a tensor");

    internal OrtValue[] Parts => parts ?? throw Invalid("the value is a tensor, not a sequence or a map");

    /// <summary>A tensor over the array, which is not copied and may be longer.</summary>
    public static OrtValue CreateTensorValueFromMemory<T>(T[] data, long[] shape) where T : unmanaged =>
        CreateTensorValueFromMemory(OrtMemoryInfo.DefaultInstance, data.AsMemory(), shape);

    /// <summary>A tensor over the memory, which is not copied and may be longer.</summary>
    public static OrtValue CreateTensorValueFromMemory<T>(OrtMemoryInfo memoryInfo, Memory<T> memory, long[] shape)
        where T : unmanaged =>
            Guard(() => new OrtValue(Tensor.Create(memory[..Math.Min(memory.Length, Count(shape))], shape)));

    /// <summary>A new tensor of zeros.</summary>
    public static OrtValue CreateAllocatedTensorValue(
        OrtAllocator allocator, TensorElementType elementType, long[] shape) =>
        Guard(() => new OrtValue(Tensor.Allocate((ElementType)elementType, shape, Count(shape))));

    /// <summary>A new tensor of empty strings.</summary>
    public static OrtValue CreateTensorWithEmptyStrings(OrtAllocator allocator, long[] shape) =>
        CreateAllocatedTensorValue(allocator, TensorElementType.String, shape);

    /// <summary>A copy of a tensor of strings.</summary>
    public static OrtValue CreateFromStringTensor(Tensor<string> tensor) => new(tensor.Clone().Share());

    /// <summary>The tensor's type and shape.</summary>
    public OrtTensorTypeAndShapeInfo GetTensorTypeAndShape() => new(Tensor);

    /// <summary>The value's kind, and a tensor's type and shape.</summary>
    public OrtTypeInfo GetTypeInfo() => new(this);

    /// <summary>The elements, which must be of this type, or bytes.</summary>
    public ReadOnlySpan<T> GetTensorDataAsSpan<T>() where T : unmanaged => GetTensorMutableDataAsSpan<T>();

    /// <summary>The elements, which must be of this type, or bytes.</summary>
    public Span<T> GetTensorMutableDataAsSpan<T>() where T : unmanaged =>
        Tensor.Type != ElementType.String && (typeof(T) == typeof(byte) || Guard(Elements.TypeOf<T>) == Tensor.Type)
            ? MemoryMarshal.Cast<byte, T>(Tensor.Bytes)
            : throw Invalid($"the tensor holds {Tensor.Type}, not {typeof(T).Name}");

    /// <summary>The elements' bytes.</summary>
    public Span<byte> GetTensorMutableRawData() => GetTensorMutableDataAsSpan<byte>();

    /// <summary>A copy of the strings.</summary>
    public string[] GetStringTensorAsArray() => [.. Strings];

    /// <summary>One of the strings.</summary>
    public string GetStringElement(int index) => Strings[index];

    /// <summary>One of the strings.</summary>
    public ReadOnlyMemory<char> GetStringElementAsMemory(int index) => Strings[index].AsMemory();

    /// <summary>Sets one of the strings.</summary>
    public void StringTensorSetElementAt(ReadOnlySpan<char> str, int index) => Strings[index] = new string(str);

    /// <summary>Sets one of the strings.</summary>
    public void StringTensorSetElementAt(ReadOnlyMemory<char> rom, int index) => Strings[index] = rom.ToString();

    /// <summary>Sets one of the strings.</summary>
    public void StringTensorSetElementAt(ReadOnlySpan<byte> utf8Bytes, int index) =>
        Strings[index] = Encoding.UTF8.GetString(utf8Bytes);

    /// <summary>The length of a sequence, or 2 for a map.</summary>
    public int GetValueCount() => Parts.Length;

    /// <summary>An element of a sequence; of a map, 0 is the keys and 1 the values.</summary>
    public OrtValue GetValue(int index, OrtAllocator allocator) =>
        Parts.ElementAtOrDefault(index) ?? throw Invalid($"there is no element {index} among {Parts.Length}");

    /// <summary>Visits each element of a sequence.</summary>
    public void ProcessSequence(SequenceElementVisitor visitor, OrtAllocator allocator)
    {
        if (OnnxType != OnnxValueType.ONNX_TYPE_SEQUENCE)
            throw Invalid($"the value is {OnnxType}, not a sequence");
        for (int i = 0; i < Parts.Length; i++)
            visitor(Parts[i], i);
    }

    /// <summary>Visits a map.</summary>
    public void ProcessMap(MapVisitor visitor, OrtAllocator allocator)
    {
        if (OnnxType != OnnxValueType.ONNX_TYPE_MAP)
            throw Invalid($"the value is {OnnxType}, not a map");
        visitor(Parts[0], Parts[1]);
    }

    /// <summary>Has no effect.</summary>
    public void Dispose()
    {
    }

    private Span<string> Strings => Guard(Tensor.AsMemory<string>).Span;

    private static int Count(long[] shape) =>
        shape.All(size => size >= 0)
        && shape.Aggregate(1.0, (count, size) => count * size) is <= int.MaxValue and var count
            ? (int)count
            : throw Invalid($"[{string.Join(", ", shape)}] is no shape of a tensor in memory");
}

/// <summary>A tensor's type and shape.</summary>
public readonly struct OrtTensorTypeAndShapeInfo
{
    internal OrtTensorTypeAndShapeInfo(Tensor tensor) =>
        (ElementDataType, ElementCount, Shape) = ((TensorElementType)tensor.Type, tensor.Length, [.. tensor.Shape]);

    /// <summary>The type of the elements.</summary>
    public TensorElementType ElementDataType { get; }

    /// <summary>How many there are.</summary>
    public long ElementCount { get; }

    /// <summary>The size of each dimension.</summary>
    public long[] Shape { get; }

    /// <summary>How many dimensions there are.</summary>
    public int DimensionsCount => Shape.Length;

    /// <summary>Whether the elements are strings.</summary>
    public bool IsString => ElementDataType == TensorElementType.String;
}

/// <summary>What a value holds.</summary>
public sealed class OrtTypeInfo
{
    private readonly OrtValue value;

    internal OrtTypeInfo(OrtValue value) => this.value = value;

    /// <summary>Its kind.</summary>
    public OnnxValueType OnnxType => value.OnnxType;

    /// <summary>A tensor's type and shape.</summary>
    public OrtTensorTypeAndShapeInfo TensorTypeAndShapeInfo => value.GetTensorTypeAndShape();
}

/// <summary>Where memory is. Hearth's values are all in the CPU's.</summary>
public sealed class OrtMemoryInfo
{
    private OrtMemoryInfo()
    {
    }

    /// <summary>The CPU's memory.</summary>
    public static OrtMemoryInfo DefaultInstance { get; } = new();
}

/// <summary>Where new values come from. Hearth's are all managed.</summary>
public sealed class OrtAllocator
{
    private OrtAllocator()
    {
    }

    /// <summary>The managed heap.</summary>
    public static OrtAllocator DefaultInstance { get; } = new();
}
