// A scikit-learn classifier, as a program for ONNX Runtime runs it. Only these two lines differ.
using Hearth.OnnxRuntime;
using Hearth.OnnxRuntime.Tensors;

static class Forest
{
    public static void Run(string modelPath, float[] features)
    {
        using var options = new SessionOptions();
        options.AppendExecutionProvider_CPU();
        using var session = new InferenceSession(modelPath, options);

        var row = new DenseTensor<float>(features, new[] { 1, features.Length });
        string name = session.InputMetadata.Keys.First();
        var inputs = new List<NamedOnnxValue> { NamedOnnxValue.CreateFromTensor(name, row) };
        using var results = session.Run(inputs);

        Console.WriteLine(results[0].AsTensor<long>()[0]);
        var chances = results[1].AsEnumerable<NamedOnnxValue>().First().AsDictionary<long, float>();
        foreach (var (label, chance) in chances)
            Console.WriteLine($"  {label}: {chance:F3}");
    }
}
