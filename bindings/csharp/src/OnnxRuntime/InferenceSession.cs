using System.Collections;
using Hearth.Interop;
using Hearth.OnnxRuntime.Tensors;
using static Hearth.OnnxRuntime.OnnxRuntimeException;

namespace Hearth.OnnxRuntime;

/// <summary>Runs an ONNX model. Threads may share it.</summary>
public sealed class InferenceSession : IDisposable
{
    private readonly Session session;

    /// <summary>Opens a file.</summary>
    public InferenceSession(string modelPath, SessionOptions? options = null)
        : this(settings => Model.OpenPath(modelPath, settings), options)
    {
    }

    /// <summary>Opens a copy of a file's bytes.</summary>
    public InferenceSession(byte[] model, SessionOptions? options = null)
        : this(settings => Model.FromBytes(model, settings), options)
    {
    }

    private InferenceSession(Func<HearthOptions, Model> open, SessionOptions? options)
    {
        using Model model = Guard(() => open((options ?? new()).OptionsToOpenWith()));
        session = Guard(() => new Session(model));
        InputNames = [.. session.Inputs.Select(port => port.Name)];
        OutputNames = [.. session.Outputs.Select(port => port.Name)];
        InputMetadata = Describe(session.Inputs, OnnxValueType.ONNX_TYPE_MAP);
        OutputMetadata = Describe(session.Outputs, OnnxValueType.ONNX_TYPE_SEQUENCE);
    }

    /// <summary>The inputs' names, in order.</summary>
    public IReadOnlyList<string> InputNames { get; }

    /// <summary>The outputs' names, in order.</summary>
    public IReadOnlyList<string> OutputNames { get; }

    /// <summary>The inputs, by name.</summary>
    public IReadOnlyDictionary<string, NodeMetadata> InputMetadata { get; }

    /// <summary>The outputs, by name.</summary>
    public IReadOnlyDictionary<string, NodeMetadata> OutputMetadata { get; }

    /// <summary>Gives all the outputs.</summary>
    public IDisposableReadOnlyCollection<DisposableNamedOnnxValue> Run(IReadOnlyCollection<NamedOnnxValue> inputs) =>
        Run(inputs, OutputNames);

    /// <summary>Gives the outputs that are named.</summary>
    public IDisposableReadOnlyCollection<DisposableNamedOnnxValue> Run(
        IReadOnlyCollection<NamedOnnxValue> inputs,
        IReadOnlyCollection<string> outputNames,
        RunOptions? options = null) =>
        new OutputList<DisposableNamedOnnxValue>(outputNames.Zip(
            Compute(options, inputs.Select(Unwrap), outputNames),
            (name, value) => new DisposableNamedOnnxValue(name, value)));

    /// <summary>Fills the caller's tensors.</summary>
    public void Run(
        IReadOnlyCollection<NamedOnnxValue> inputs,
        IReadOnlyCollection<NamedOnnxValue> outputs,
        RunOptions? options = null)
    {
        string[] names = [.. outputs.Select(output => output.Name)];
        Tensor[] targets = [.. outputs.Select(output => Unwrap(output).Value)];
        Fill(names, Compute(options, inputs.Select(Unwrap), names), targets);
    }

    /// <summary>Gives the outputs that are named.</summary>
    public IDisposableReadOnlyCollection<OrtValue> Run(
        RunOptions? runOptions,
        IReadOnlyDictionary<string, OrtValue> inputs,
        IReadOnlyCollection<string> outputNames) =>
        Run(runOptions, [.. inputs.Keys], [.. inputs.Values], outputNames);

    /// <summary>Gives the outputs that are named.</summary>
    public IDisposableReadOnlyCollection<OrtValue> Run(
        RunOptions? runOptions,
        IReadOnlyCollection<string> inputNames,
        IReadOnlyCollection<OrtValue> inputValues,
        IReadOnlyCollection<string> outputNames)
    {
        if (inputNames.Count != inputValues.Count)
            throw new ArgumentException($"there are {inputNames.Count} input names and {inputValues.Count} values");
        var inputs = inputNames.Zip(inputValues, (name, value) => KeyValuePair.Create(name, value.Tensor));
        return new OutputList<OrtValue>(Compute(runOptions, inputs, outputNames));
    }

    /// <summary>Fills the caller's tensors.</summary>
    public void Run(
        RunOptions? runOptions,
        IReadOnlyCollection<string> inputNames,
        IReadOnlyCollection<OrtValue> inputValues,
        IReadOnlyCollection<string> outputNames,
        IReadOnlyCollection<OrtValue> outputValues)
    {
        if (outputNames.Count != outputValues.Count)
            throw new ArgumentException($"there are {outputNames.Count} output names and {outputValues.Count} values");
        var results = Run(runOptions, inputNames, inputValues, outputNames);
        Fill([.. outputNames], results, [.. outputValues.Select(value => value.Tensor)]);
    }

    /// <summary>Fills the caller's tensors, off the calling thread, and gives them back.</summary>
    public Task<IReadOnlyCollection<OrtValue>> RunAsync(
        RunOptions? options,
        IReadOnlyCollection<string> inputNames,
        IReadOnlyCollection<OrtValue> inputValues,
        IReadOnlyCollection<string> outputNames,
        IReadOnlyCollection<OrtValue> outputValues) => Background.Run(() =>
        {
            Run(options, inputNames, inputValues, outputNames, outputValues);
            return outputValues;
        }, default);

    /// <summary>Frees the model.</summary>
    public void Dispose() => session.Dispose();

    private static Dictionary<string, NodeMetadata> Describe(IEnumerable<Port> ports, OnnxValueType ifLabelled) =>
        ports.DistinctBy(port => port.Name).ToDictionary(
            port => port.Name,
            port => new NodeMetadata(port, port.Labels == null ? OnnxValueType.ONNX_TYPE_TENSOR : ifLabelled));

    private KeyValuePair<string, Tensor> Unwrap(NamedOnnxValue named) => new(named.Name, named.Value switch
    {
        TensorBase tensor => Guard(tensor.Share),
        IDictionary map => LabelledColumns.FromMap(
            map,
            session.Inputs.FirstOrDefault(port => port.Name == named.Name)
                ?? throw Invalid($"there is no input {named.Name}")),
        _ => throw Invalid($"{named.Name} is neither a tensor nor a map"),
    });

    private List<OrtValue> Compute(
        RunOptions? options, IEnumerable<KeyValuePair<string, Tensor>> inputs, IReadOnlyCollection<string> names)
    {
        if (options is { Terminate: true })
            throw Failure("the run was not started, since Terminate is set");
        var results = Guard(() => session.Run(inputs, names));
        return [.. names.Select(name => session.Outputs.First(port => port.Name == name).Labels is Tensor labels
            ? LabelledColumns.ToMaps(results[name], labels)
            : new OrtValue(results[name]))];
    }

    private static void Fill(string[] names, IReadOnlyList<OrtValue> results, Tensor[] targets)
    {
        for (int i = 0; i < names.Length; i++)
        {
            Tensor result = results[i].Tensor, target = targets[i];
            if (result.Type != target.Type || !result.Shape.SequenceEqual(target.Shape))
                throw Invalid($"{names[i]} is {result}, and does not fit into {target}");
            if (result.Type == ElementType.String)
                result.AsSpan<string>().CopyTo(target.AsSpan<string>());
            else
                result.Bytes.CopyTo(target.Bytes);
        }
    }
}
