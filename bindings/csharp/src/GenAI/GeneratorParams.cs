using static Hearth.GenAI.OnnxRuntimeGenAIException;

namespace Hearth.GenAI;

/// <summary>How a generator searches. It starts as the model's genai_config.json says.</summary>
/// <param name="model">The model that it is for.</param>
public sealed class GeneratorParams(Model model) : IDisposable
{
    internal Search Search { get; } = (model ?? throw new ArgumentNullException(nameof(model))).Search.Copy();

    internal (string Option, string Value)? Guidance { get; private set; }

    /// <summary>Sets a key such as <c>max_length</c> or <c>temperature</c>.</summary>
    public void SetSearchOption(string searchOption, double value) => Search.Set(searchOption, value);

    /// <summary>Sets a key such as <c>do_sample</c>.</summary>
    public void SetSearchOption(string searchOption, bool value) => Search.Set(searchOption, value);

    /// <summary>The value of a numeric key.</summary>
    public double GetSearchNumber(string searchOption) => Search.Number(searchOption);

    /// <summary>The value of a boolean key.</summary>
    public bool GetSearchBool(string searchOption) => Search.Switch(searchOption);

    /// <summary>Constrains the answer.</summary>
    /// <param name="type">"json_schema" or "regex"; empty for none.</param>
    /// <param name="data">The schema or the pattern.</param>
    /// <param name="enableFFTokens">Has no effect: each step gives one token.</param>
    public void SetGuidance(string type, string data, bool enableFFTokens = false)
    {
        if (type is not ("" or "json_schema" or "regex"))
            throw new OnnxRuntimeGenAIException($"guidance by \"{type}\" is not supported; use json_schema or regex");
        if (type != "")
            Guard(() => new HearthOptions { [type] = data ?? throw new ArgumentNullException(nameof(data)) });
        Guidance = type == "" ? null : (type, data);
    }

    /// <summary>Has no effect: the parameters hold nothing native.</summary>
    public void Dispose()
    {
    }
}
