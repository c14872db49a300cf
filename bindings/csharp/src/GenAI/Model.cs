using System.Text.Json;
using Hearth.Interop;
using static Hearth.GenAI.OnnxRuntimeGenAIException;

namespace Hearth.GenAI;

/// <summary>A text model: a GenAI folder, or any other that Hearth opens.</summary>
public sealed class Model : IDisposable
{
    private readonly string type;

    /// <summary>Opens the model with its own settings.</summary>
    public Model(string modelPath) : this(new Config(modelPath))
    {
    }

    /// <summary>Opens the model with these settings.</summary>
    public Model(Config config)
    {
        ArgumentNullException.ThrowIfNull(config);
        Inner = Guard(() => Hearth.Model.OpenPath(config.ModelPath, config.OptionsToOpenWith()));
        JsonElement facts = Inner.Describe(), keys = config.ModelKeys, tokens = DescribeTokenizer();
        type = $"{(keys.ValueKind == JsonValueKind.Object ? keys.Member("type") : facts.Member("architecture"))}";
        ContextLength = int.CreateSaturating(facts.Member("context_length").Integer() ?? int.MaxValue);
        Search = config.Search.Copy();
        if (Search.Number("max_length") == 0)
            Search.Set("max_length", ContextLength);

        int? IdOf(string token) => (int?)(keys.Member($"{token}_id").Integer()
            ?? tokens.Member("special_tokens").Member(token).Member("id").Integer());
        int[] listed = [.. keys.Member("eos_token_id").Items().Select(id => (int?)id.Integer()).OfType<int>()];
        BosToken = IdOf("bos_token") ?? 0;
        PadToken = IdOf("pad_token") ?? IdOf("eos_token") ?? 0;
        EosTokens = listed is [] ? [IdOf("eos_token") ?? PadToken] : listed;
    }

    internal Hearth.Model Inner { get; }

    internal Search Search { get; }

    internal int ContextLength { get; }

    internal int BosToken { get; }

    internal int PadToken { get; }

    internal int[] EosTokens { get; }

    /// <summary>Its family, such as "phi3".</summary>
    public string GetModelType() => type;

    /// <summary>Frees the model, once nothing that it has made needs it.</summary>
    public void Dispose() => Inner.Dispose();

    /// <summary>A model without a tokenizer still runs on tokens.</summary>
    private JsonElement DescribeTokenizer()
    {
        try
        {
            using var tokenizer = new Hearth.Tokenizer(Inner);
            return tokenizer.Describe();
        }
        catch (HearthException)
        {
            return default;
        }
    }
}
