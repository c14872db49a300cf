using Hearth.Interop;

namespace Hearth;

/// <summary>An input or output of a session.</summary>
/// <param name="Name">Its name in the graph.</param>
/// <param name="Type">The type of its elements.</param>
/// <param name="Shape">-1 where the size may vary; null if even the rank is open.</param>
/// <param name="Symbols">For each dimension a name, such as "batch", or "".</param>
/// <param name="IsOptional">An input that may be left out.</param>
/// <param name="Labels">Null, or what each column stands for, as long or string: a classifier's classes.</param>
public sealed record Port(
    string Name,
    ElementType Type,
    IReadOnlyList<long>? Shape,
    IReadOnlyList<string> Symbols,
    bool IsOptional,
    Tensor? Labels);

/// <summary>Runs any graph on named tensors. Threads may share it.</summary>
public sealed unsafe class Session : IDisposable
{
    private readonly NativeHandle handle;

    /// <summary>A session on the model's graph.</summary>
    public Session(Model model, HearthOptions? options = null)
    {
        ArgumentNullException.ThrowIfNull(model);
        using var owner = model.Handle.Share();
        using var arguments = new Arguments();
        nint session;
        HearthException.Check(Native.hearth_session_create(owner, arguments.Options(options), &session));
        var needs = (model.Handle.Needs, options?.Notices);
        handle = new NativeHandle(session, Native.hearth_session_free, nameof(Session), needs);
        Inputs = ReadPorts(session, &Native.hearth_session_input);
        Outputs = ReadPorts(session, &Native.hearth_session_output);
    }

    /// <summary>The graph's inputs.</summary>
    public IReadOnlyList<Port> Inputs { get; }

    /// <summary>The graph's outputs.</summary>
    public IReadOnlyList<Port> Outputs { get; }

    /// <summary>Reads the inputs in place, and gives the outputs that are named, or else all.</summary>
    public IReadOnlyDictionary<string, Tensor> Run(
        IEnumerable<KeyValuePair<string, Tensor>> inputs, IEnumerable<string>? outputs = null)
    {
        ArgumentNullException.ThrowIfNull(inputs);
        KeyValuePair<string, Tensor>[] given = [.. inputs];
        string[] wanted = [.. (outputs ?? Outputs.Select(port => port.Name)).Distinct()];
        using var session = handle.Share();
        using var arguments = new Arguments();
        CTensor* lent = arguments.Allocate<CTensor>(given.Length);
        for (int i = 0; i < given.Length; i++)
            lent[i] = given[i] is { Key: string name, Value: Tensor tensor }
                ? tensor.Lend(arguments, name)
                : throw new ArgumentException($"input {i} lacks its name or its tensor", nameof(inputs));
        var names = (byte**)arguments.Allocate<nint>(wanted.Length);
        for (int i = 0; i < wanted.Length; i++)
            names[i] = arguments.Text(wanted[i] ?? throw new ArgumentException("a name is null", nameof(outputs)));
        CTensor* results;
        HearthException.Check(
            Native.hearth_session_run(session, lent, (nuint)given.Length, names, (nuint)wanted.Length, &results));
        try
        {
            Dictionary<string, Tensor> copies = [];
            for (int i = 0; i < wanted.Length; i++)
                copies[wanted[i]] = Tensor.Copy(results + i);
            return copies;
        }
        finally
        {
            Native.hearth_free(results);
        }
    }

    /// <summary>Frees the session.</summary>
    public void Dispose() => handle.Dispose();

    private static List<Port> ReadPorts(nint session, delegate*<nint, nuint, CPort*> at)
    {
        List<Port> ports = [];
        CPort* port;
        while ((port = at(session, (nuint)ports.Count)) != null)
        {
            var symbols = new string[port->Rank];
            for (int i = 0; i < symbols.Length; i++)
                symbols[i] = Utf8.Read(port->Symbols[i]);
            long[]? shape = port->HasShape ? new Span<long>(port->Shape, symbols.Length).ToArray() : null;
            Tensor? labels = port->Labels == null ? null : Tensor.Copy(port->Labels);
            ports.Add(new Port(Utf8.Read(port->Name), port->Type, shape, symbols, port->Optional, labels));
        }
        return ports;
    }
}
