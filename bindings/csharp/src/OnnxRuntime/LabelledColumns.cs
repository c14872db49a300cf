using System.Collections;
using System.Globalization;

namespace Hearth.OnnxRuntime;

/// <summary>Where ONNX Runtime has maps, Hearth has a matrix whose columns the port labels.</summary>
internal static class LabelledColumns
{
    /// <summary>A map for each row, ordered by key as ONNX Runtime's are.</summary>
    public static OrtValue ToMaps(Tensor matrix, Tensor labels) => labels.Type == ElementType.String
        ? ToMaps(matrix, labels.AsSpan<string>().ToArray(), StringComparer.Ordinal)
        : ToMaps(matrix, labels.AsSpan<long>().ToArray(), Comparer<long>.Default);

    /// <summary>One row. A feature that is left out is zero, and an unknown one is ignored.</summary>
    public static Tensor FromMap(IDictionary map, Port port)
    {
        Tensor labels = port.Labels ?? throw OnnxRuntimeException.Invalid($"{port.Name} takes a tensor, not a map");
        object[] keys = labels.Type == ElementType.String
            ? [.. labels.AsSpan<string>()]
            : [.. labels.AsSpan<long>().ToArray().Cast<object>()];
        if (!map.Keys.Cast<object>().All(Elements.OnnxRuntimeTypeOf(labels.Type).IsInstanceOfType))
            throw OnnxRuntimeException.Invalid($"the keys of {port.Name} must be {labels.Type}");
        return port.Type switch
        {
            ElementType.Float32 => Row(map, keys, 0f),
            ElementType.Float64 => Row(map, keys, 0.0),
            ElementType.Int64 => Row(map, keys, 0L),
            _ => Row(map, keys, ""),
        };
    }

    private static Tensor Row<T>(IDictionary map, object[] keys, T absent) => Tensor.Create(
        keys.Select(key => (T)Convert.ChangeType(map[key] ?? absent, typeof(T), CultureInfo.InvariantCulture)!)
            .ToArray(),
        1,
        keys.Length);

    private static OrtValue ToMaps<K>(Tensor matrix, K[] labels, IComparer<K> comparer)
    {
        int[] columns = [.. Enumerable.Range(0, labels.Length).Reverse().DistinctBy(i => labels[i])
            .OrderBy(i => labels[i], comparer)];
        var keys = new OrtValue(Tensor.Create(Array.ConvertAll(columns, i => labels[i])));
        OrtValue MapOf(float[] row) => new(
            OnnxValueType.ONNX_TYPE_MAP, [keys, new OrtValue(Tensor.Create(Array.ConvertAll(columns, i => row[i])))]);
        return new OrtValue(
            OnnxValueType.ONNX_TYPE_SEQUENCE, [.. matrix.AsSpan<float>().ToArray().Chunk(labels.Length).Select(MapOf)]);
    }
}
