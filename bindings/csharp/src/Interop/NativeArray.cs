using System.Runtime.InteropServices;

namespace Hearth.Interop;

/// <summary>hearth_array.h.</summary>
internal static unsafe class NativeArray
{
    private const string Library = Libraries.Core;

    static NativeArray() => Libraries.Register();

    [DllImport(Library)] public static extern nint hearth_array_context_create(nint options, nint* context);
    [DllImport(Library)] public static extern void hearth_array_context_sweep(nint context);
    [DllImport(Library)] public static extern void hearth_array_context_free(nint context);
    [DllImport(Library)] public static extern nint hearth_array_keep(nint array);
    [DllImport(Library)] public static extern void hearth_array_free(nint array);
    [DllImport(Library)] public static extern nint hearth_array_check(nint array);
    [DllImport(Library)] public static extern CTensor* hearth_array_tensor(nint array);
    [DllImport(Library)] public static extern nint hearth_array_eval(nint* arrays, nuint count);

    [DllImport(Library)] public static extern nint hearth_array_copy(nint context, CTensor* tensor);
    [DllImport(Library)] public static extern nint hearth_array_scalar(nint context, float value);
    [DllImport(Library)] public static extern nint hearth_array_weights(nint matrix, byte* encoding);
    [DllImport(Library)] public static extern nint hearth_array_unary(UnaryFunction function, nint x);
    [DllImport(Library)] public static extern nint hearth_array_binary(BinaryFunction function, nint a, nint b);
    [DllImport(Library)] public static extern nint hearth_array_where(nint condition, nint a, nint b);
    [DllImport(Library)] public static extern nint hearth_array_cast(nint x, ElementType type);
    [DllImport(Library)] public static extern nint hearth_array_reduce(
        Reduction function, nint x, int axis, bool keepAxis);
    [DllImport(Library)] public static extern nint hearth_array_softmax(nint x, int axis);

    [DllImport(Library)] public static extern nint hearth_array_reshape(nint x, long* shape, nuint rank);
    [DllImport(Library)] public static extern nint hearth_array_transpose(nint x, int* axes, nuint count);
    [DllImport(Library)] public static extern nint hearth_array_slice(
        nint x, int axis, long start, long stop, long step);
    [DllImport(Library)] public static extern nint hearth_array_concatenate(nint* arrays, nuint count, int axis);
    [DllImport(Library)] public static extern nint hearth_array_take(nint x, nint indices, int axis);

    [DllImport(Library)] public static extern nint hearth_array_matmul(nint a, nint b);
    [DllImport(Library)] public static extern nint hearth_array_linear(nint x, nint weights, nint bias);
    [DllImport(Library)] public static extern nint hearth_array_layer_norm(
        nint x, nint scale, nint bias, float epsilon);
    [DllImport(Library)] public static extern nint hearth_array_rms_norm(nint x, nint scale, float epsilon);
    [DllImport(Library)] public static extern nint hearth_array_rope_frequencies(nint context, nuint size, float theta);
    [DllImport(Library)] public static extern nint hearth_array_rope(
        nint x, nint frequencies, long offset, bool adjacent);
    [DllImport(Library)] public static extern nint hearth_array_attention(
        nint queries, nint keys, nint values, nint mask, float scale, bool causal);
}
