using Hearth.OnnxRuntime.Tensors;

namespace Hearth.OnnxRuntime;

/// <summary>
/// The kind of a value. Only a classifier's probabilities are no tensor: they are a sequence of maps.
/// </summary>
public enum OnnxValueType
{
#pragma warning disable CS1591 // ONNX Runtime's own constants.
    ONNX_TYPE_UNKNOWN = 0,
    ONNX_TYPE_TENSOR = 1,
    ONNX_TYPE_SEQUENCE = 2,
    ONNX_TYPE_MAP = 3,
    ONNX_TYPE_OPAQUE = 4,
    ONNX_TYPE_SPARSETENSOR = 5,
    ONNX_TYPE_OPTIONAL = 6,
#pragma warning restore CS1591
}

/// <summary>An input or output. The members that describe a tensor throw for any other kind.</summary>
public sealed class NodeMetadata
{
    private readonly Port port;

    internal NodeMetadata(Port port, OnnxValueType kind) => (this.port, OnnxValueType) = (port, kind);

    /// <summary>Its kind.</summary>
    public OnnxValueType OnnxValueType { get; }

    /// <summary>Whether it is a tensor.</summary>
    public bool IsTensor => OnnxValueType == OnnxValueType.ONNX_TYPE_TENSOR;

    /// <summary>The sizes, with -1 where one may vary.</summary>
    public int[] Dimensions => [.. (AsTensor.Shape ?? []).Select(size => checked((int)size))];

    /// <summary>For each dimension a name, or "".</summary>
    public string[] SymbolicDimensions => [.. AsTensor.Symbols];

    /// <summary>The C# type of the elements.</summary>
    public Type ElementType => Elements.OnnxRuntimeTypeOf(AsTensor.Type);

    /// <summary>The type of the elements.</summary>
    public TensorElementType ElementDataType => (TensorElementType)AsTensor.Type;

    /// <summary>Whether the elements are strings.</summary>
    public bool IsString => ElementDataType == TensorElementType.String;

    private Port AsTensor => IsTensor ? port : throw OnnxRuntimeException.Failure($"{port.Name} is not a tensor");
}
