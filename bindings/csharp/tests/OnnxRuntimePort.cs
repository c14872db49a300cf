using System.Text.Json;
using Hearth.OnnxRuntime;
using Hearth.OnnxRuntime.Tensors;
using static Expect;

static class OnnxRuntimePort
{
    /// <summary>Runs a classifier with labels of type string through both of the APIs, which must agree.</summary>
    public static object Classify(string path, Dictionary<string, JsonElement[]> columns)
    {
        using var session = new InferenceSession(File.ReadAllBytes(path), new SessionOptions { IntraOpNumThreads = 1 });
        List<NamedOnnxValue> named = [];
        Dictionary<string, OrtValue> values = [];
        foreach (var (name, port) in session.InputMetadata)
        {
            DenseTensor<T> Column<T>(Func<JsonElement, T> read)
            {
                var tensor = new DenseTensor<T>(new[] { columns[name].Length, 1 });
                for (int row = 0; row < columns[name].Length; row++)
                    tensor[row, 0] = read(columns[name][row]);
                named.Add(NamedOnnxValue.CreateFromTensor(name, tensor));
                return tensor;
            }
            long[] shape = [columns[name].Length, 1];
            values[name] = port.IsString ? OrtValue.CreateFromStringTensor(Column(cell => cell.GetString()!))
                : port.ElementType == typeof(long)
                    ? OrtValue.CreateTensorValueFromMemory(Column(cell => cell.GetInt64()).ToArray(), shape)
                : OrtValue.CreateTensorValueFromMemory(
                    Column(cell => cell.Deserialize<float?>() ?? float.NaN).ToArray(), shape);
        }
        using var results = session.Run(named);
        string[] labels = results.First().AsTensor<string>().ToArray();
        var maps = results.Last().AsEnumerable<DisposableNamedOnnxValue>()
            .Select(row => row.AsDictionary<string, float>()).ToList();

        using var outputs = session.Run(new RunOptions(), values, session.OutputNames);
        Same(labels, outputs[0].GetStringTensorAsArray());
        Same(maps.Count, outputs[1].GetValueCount());
        outputs[1].ProcessSequence((map, row) => map.ProcessMap((keys, chances) =>
        {
            Same(maps[row].Keys, keys.GetStringTensorAsArray());
            Same(maps[row].Values, chances.GetTensorDataAsSpan<float>().ToArray());
        }, OrtAllocator.DefaultInstance), OrtAllocator.DefaultInstance);
        Same(OnnxValueType.ONNX_TYPE_SEQUENCE, session.OutputMetadata[session.OutputNames[1]].OnnxValueType);
        var inputs = session.InputMetadata
            .Select(pair => new object[] { pair.Key, pair.Value.Dimensions, pair.Value.ElementDataType });
        return new { inputs, labels, maps };
    }

    public static object FromMap(string path, Dictionary<string, float> features)
    {
        using var session = new InferenceSession(path);
        using var results = session.Run([NamedOnnxValue.CreateFromMap(session.InputNames[0], features)]);
        return results[0].AsEnumerable<float>();
    }

    /// <summary>The model casts x, float16 [batch, 3], to `wide`, float32, and back to `narrow`.</summary>
    public static async Task Values(string path)
    {
        using var session = new InferenceSession(path);
        Same(new[] { "batch", "" }, session.InputMetadata["x"].SymbolicDimensions);
        Same(true, session.InputMetadata["x"].ElementType == typeof(Float16));
        var x = new[,] { { (Float16)1.5f, (Float16)(-2f), (Float16)0.1f } }.ToTensor();
        float[] expected = [1.5f, -2, 0.0999755859375f];
        NamedOnnxValue[] inputs = [NamedOnnxValue.CreateFromTensor("x", x)];
        using var results = session.Run(inputs, ["narrow", "wide"]);
        Same(expected, results[0].AsTensor<Float16>().Select(half => half.ToFloat()));
        Same(true, results[1].AsTensor<long>() is null);
        var filled = new DenseTensor<float>([1, 3]);
        session.Run(inputs, [NamedOnnxValue.CreateFromTensor("wide", filled)]);
        Same(expected, filled.Reshape([3]).ToArray());

        using var input = OrtValue.CreateTensorValueFromMemory(OrtMemoryInfo.DefaultInstance, x.Buffer, [1, 3]);
        using var output =
            OrtValue.CreateAllocatedTensorValue(OrtAllocator.DefaultInstance, TensorElementType.Float, [1, 3]);
        x[0, 0] = (Float16)8f;
        await session.RunAsync(null, ["x"], [input], ["wide"], [output]);
        Same(8, output.GetTensorDataAsSpan<float>()[0]);
        Same(new[] { 1, 3 }, output.GetTensorTypeAndShape().Shape);
        Same(new[] { 0x3F80, 0x3F82 }, new[] { 1.00390625f, 1.01171875f }.Select(tie => ((BFloat16)tie).value));

        static void Refused(Action call, string words) => Throws<OnnxRuntimeException>(call, words);
        Refused(() => _ = new InferenceSession("no/model"), "[ErrorCode:NoSuchFile]");
        Refused(() => _ = new InferenceSession([1, 2, 3]), "ErrorCode");
        Refused(() => session.Run([NamedOnnxValue.CreateFromTensor("x", filled)]), "InvalidArgument] x: expected");
        Refused(() => session.Run(inputs, ["nothing"]), "nothing");
        Refused(() => session.Run(null, ["x"], [input], ["narrow"], [output]), "does not fit");
        Refused(() => session.Run(inputs, ["wide"], new RunOptions { Terminate = true }), "Terminate");
        Refused(() => output.GetTensorDataAsSpan<int>(), "Float32");
        Refused(() => OrtValue.CreateTensorValueFromMemory([1f], [2, 2]), "shape");
    }

    /// <summary>Classifies an iris with a provider, and gives its label, Hearth's notices and the providers.</summary>
    public static object WithProvider(string path, string provider, bool required)
    {
        using var options = new SessionOptions();
        List<string> notices = [];
        options.HearthOptions.OnNotice = notices.Add;
        options.HearthOptions["require_provider"] = required;
        var append = typeof(SessionOptions).GetMethod($"AppendExecutionProvider_{provider}")!;
        append.Invoke(options, [.. append.GetParameters().Select(parameter => parameter.DefaultValue)]);
        try
        {
            using var session = new InferenceSession(path, options);
            var row = new[,] { { 6.7f, 3, 5.2f, 2.3f } }.ToTensor();
            using var results = session.Run([NamedOnnxValue.CreateFromTensor("X", row)]);
            string[] available = OrtEnv.Instance().GetAvailableProviders();
            return new { label = results[0].AsTensor<long>()[0], notices, available };
        }
        catch (OnnxRuntimeException error)
        {
            return error.Message;
        }
    }
}
