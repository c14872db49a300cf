using Hearth.OnnxRuntime.Tensors;

namespace Hearth.OnnxRuntime;

/// <summary>An input or output with its name.</summary>
public class NamedOnnxValue
{
    private protected NamedOnnxValue(string name, object value, OnnxValueType valueType) =>
        (Name, Value, ValueType) = (name, value, valueType);

    /// <summary>Its name in the graph.</summary>
    public string Name { get; set; }

    /// <summary>A tensor, a list of named values or a dictionary.</summary>
    public object Value { get; set; }

    /// <summary>Which of them it is.</summary>
    public OnnxValueType ValueType { get; }

    /// <summary>Names a tensor, which is not copied.</summary>
    public static NamedOnnxValue CreateFromTensor<T>(string name, Tensor<T> value) =>
        new(name, value, OnnxValueType.ONNX_TYPE_TENSOR);

    /// <summary>Names one row of features, for a model that starts with a DictVectorizer.</summary>
    public static NamedOnnxValue CreateFromMap<K, V>(string name, IDictionary<K, V> value) where K : notnull =>
        new(name, new Dictionary<K, V>(value), OnnxValueType.ONNX_TYPE_MAP);

    // These three are null for another type, but are not annotated so: ONNX Runtime's callers would get warnings.

    /// <summary>The value, or null if it is no tensor of this type.</summary>
    public Tensor<T> AsTensor<T>() => (Value as Tensor<T>)!;

    /// <summary>A tensor's elements or a sequence's named values, or null if they are of another type.</summary>
    public IEnumerable<T> AsEnumerable<T>() => (Value as IEnumerable<T>)!;

    /// <summary>The value, or null if it is no map of these types.</summary>
    public IDictionary<K, V> AsDictionary<K, V>() => (Value as IDictionary<K, V>)!;
}

/// <summary>An output with its name. It is in managed memory, and so stays valid after it is disposed.</summary>
public sealed class DisposableNamedOnnxValue : NamedOnnxValue, IDisposable
{
    internal DisposableNamedOnnxValue(string name, OrtValue value) : base(name, Unwrap(value), value.OnnxType) =>
        ElementType = value.IsTensor ? (TensorElementType)value.Tensor.Type : default;

    /// <summary>The type of a tensor's elements.</summary>
    public TensorElementType ElementType { get; }

    /// <summary>Has no effect.</summary>
    public void Dispose()
    {
    }

    private static object Unwrap(OrtValue value) => value.OnnxType switch
    {
        OnnxValueType.ONNX_TYPE_TENSOR => TensorBase.Over(value.Tensor),
        OnnxValueType.ONNX_TYPE_SEQUENCE => value.Parts.Select(part => new DisposableNamedOnnxValue("", part)).ToList(),
        _ when value.Parts[0].Tensor.Type == Hearth.ElementType.String => MapOf<string>(value),
        _ => MapOf<long>(value),
    };

    private static Dictionary<K, float> MapOf<K>(OrtValue map) where K : notnull =>
        map.Parts[0].Tensor.AsSpan<K>().ToArray().Zip(map.Parts[1].Tensor.AsSpan<float>().ToArray()).ToDictionary();
}

/// <summary>The outputs of a run.</summary>
public interface IDisposableReadOnlyCollection<T> : IReadOnlyList<T>, IDisposable
{
}

internal sealed class OutputList<T>(IEnumerable<T> outputs) : List<T>(outputs), IDisposableReadOnlyCollection<T>
{
    public void Dispose()
    {
    }
}
