using System.Text.Json;
using Hearth.Interop;
using static Hearth.GenAI.OnnxRuntimeGenAIException;

namespace Hearth.GenAI;

/// <summary>A model's settings before it is opened.</summary>
public sealed class Config : IDisposable
{
    private readonly ProviderList providers = new();

    /// <summary>Reads the folder's genai_config.json. Any other model that Hearth opens will do too.</summary>
    public Config(string modelPath)
    {
        ArgumentNullException.ThrowIfNull(modelPath);
        if (!Path.Exists(modelPath))
            throw new OnnxRuntimeGenAIException($"there is no model at {modelPath}");
        ModelPath = modelPath;
        string? folder = modelPath.EndsWith(".onnx") ? Path.GetDirectoryName(Path.GetFullPath(modelPath)) : modelPath;
        string file = Path.Combine(folder ?? "", "genai_config.json");
        if (!File.Exists(file))
            return;
        JsonElement root = Guard(() => Json.ParseObject(File.ReadAllText(file), file));
        ModelKeys = root.Member("model");
        foreach (JsonProperty key in root.Member("search").Members().Where(key => Search.Knows(key.Name)))
            Search.Set(key);
        // A model's file may not load another library, so of its providers only Hearth's own counts.
        if (ProvidersIn(ModelKeys).Any(provider => provider.Name.Equals("cuda", StringComparison.OrdinalIgnoreCase)))
            providers.Append("cuda");
    }

    /// <summary>Hearth's own options, which win over the rest. GenAI has no such member.</summary>
    public HearthOptions HearthOptions { get; } = new() { ["kv_type"] = "f32" };

    internal string ModelPath { get; }

    /// <summary>The file's `model` object, if there is one.</summary>
    internal JsonElement ModelKeys { get; }

    internal Search Search { get; } = new();

    /// <summary>Leaves only the CPU.</summary>
    public void ClearProviders() => providers.Clear();

    /// <summary>
    /// "cuda" is Hearth's provider, and the others are ONNX Runtime's. One that is unavailable is skipped.
    /// </summary>
    public void AppendProvider(string provider) => Guard(() => providers.Append(provider));

    /// <summary>Sets an option for a provider that ONNX Runtime runs.</summary>
    public void SetProviderOption(string provider, string option, string value) =>
        Guard(() => providers.Set(provider, option, value));

    /// <summary>Lays JSON over the file: <c>search</c>, and the decoder's <c>session_options</c>.</summary>
    public void Overlay(string json)
    {
        JsonElement root = Guard(() => Json.ParseObject(json, "the overlay")), model = root.Member("model");
        AllowOnly(root, "", "search", "model");
        AllowOnly(model, "model.", "decoder");
        AllowOnly(model.Member("decoder"), "model.decoder.", "session_options");
        foreach (JsonProperty key in root.Member("search").Members())
            Search.Set(key);
        JsonElement threads = model.Member("decoder").Member("session_options").Member("intra_op_num_threads");
        if (threads.ValueKind != JsonValueKind.Undefined)
            Guard(() => HearthOptions["threads"] = threads.GetRawText() == "0" ? null : threads);
        foreach (JsonProperty provider in ProvidersIn(model))
            Guard(() => providers.Append(
                provider.Name, provider.Value.Members().Select(key => KeyValuePair.Create(key.Name, $"{key.Value}"))));
    }

    /// <summary>Has no effect: a configuration holds nothing native.</summary>
    public void Dispose()
    {
    }

    internal HearthOptions OptionsToOpenWith() => providers.Apply(HearthOptions);

    private static IEnumerable<JsonProperty> ProvidersIn(JsonElement model) =>
        model.Member("decoder").Member("session_options").Member("provider_options").Items().SelectMany(Json.Members);

    private static void AllowOnly(JsonElement parent, string prefix, params string[] names)
    {
        if (parent.Members().Select(key => key.Name).Except(names).FirstOrDefault() is string other)
            throw new OnnxRuntimeGenAIException($"an overlay cannot change {prefix}{other}; edit genai_config.json");
    }
}
