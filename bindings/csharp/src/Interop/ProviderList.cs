namespace Hearth.Interop;

/// <summary>ONNX Runtime's execution providers, as Hearth's `provider` option.</summary>
internal sealed class ProviderList
{
    private readonly List<string> names = [];
    private readonly Dictionary<string, Dictionary<string, string>> settings = [];

    /// <summary>Session entries, which every provider that ONNX Runtime runs is given.</summary>
    public Dictionary<string, string> Shared { get; } = [];

    public void Clear() => names.Clear();

    public void Append(string provider, IEnumerable<KeyValuePair<string, string>>? options = null)
    {
        foreach (var (key, value) in options ?? [])
            Set(provider, key, value);
        if (!names.Contains(Plain(provider)))
            names.Add(Plain(provider));
    }

    public void Set(string provider, string key, string value)
    {
        string name = Plain(provider);
        if (name == "cuda" && key == "device_id" && value != "0")
            throw HearthException.Invalid($"CUDA device {value} cannot be chosen here; set CUDA_VISIBLE_DEVICES");
        settings.TryAdd(name, []);
        settings[name][key] = value;
    }

    /// <summary>The options to open a model with. Those that the caller has set win.</summary>
    public HearthOptions Apply(HearthOptions own, bool warns = true)
    {
        var options = new HearthOptions(own);
        options.Provider ??= string.Join(',', names.Union(["cpu"]).Select(Entry));
        if (options.Provider.Contains("ort:"))
            options["ort_library"] ??= FindOnnxRuntime();
        if (warns)
            options.OnNotice ??= notice => Console.Error.WriteLine($"hearth: {notice}");
        return options;
    }

    /// <summary>
    /// The library of an ONNX Runtime package that the program references, or one beside the program.
    /// </summary>
    public static string? FindOnnxRuntime()
    {
        string file = OperatingSystem.IsWindows() ? "onnxruntime.dll"
            : OperatingSystem.IsMacOS() ? "libonnxruntime.dylib"
            : "libonnxruntime.so";
        string folders = AppContext.GetData("NATIVE_DLL_SEARCH_DIRECTORIES") as string ?? "";
        return folders.Split(Path.PathSeparator, StringSplitOptions.RemoveEmptyEntries)
            .Prepend(AppContext.BaseDirectory)
            .Select(folder => Path.Combine(folder, file))
            .FirstOrDefault(File.Exists);
    }

    public static string HearthName(string provider) =>
        Plain(provider) is var name and not ("cpu" or "cuda" or "vulkan") ? $"ort:{name}" : Plain(provider);

    private static string Plain(string provider)
    {
        ArgumentNullException.ThrowIfNull(provider);
        string name = provider.ToLowerInvariant().Replace("executionprovider", "");
        if (name == "" || !name.All(c => char.IsAsciiLetterOrDigit(c) || c == '_'))
            throw HearthException.Invalid($"\"{provider}\" is no name of an execution provider");
        return name == "dml" ? "directml" : name;
    }

    private string Entry(string name) => HearthName(name) == name
        ? name
        : HearthName(name) + string.Concat(Shared.Concat(settings.GetValueOrDefault(name) ?? []).Select(Setting));

    private static string Setting(KeyValuePair<string, string> setting)
    {
        var (key, value) = setting;
        bool isJson = value.StartsWith('{') && value.EndsWith('}');
        if (key.AsSpan().ContainsAny(",;=\"{}") || (!isJson && value.Contains('"')))
            throw HearthException.Invalid($"the provider option {key}={value} cannot be passed on; remove its quotes");
        return isJson ? $";{key}={value}" : $";{key}=\"{value}\"";
    }
}
