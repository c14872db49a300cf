using System.Text.Json;

namespace Hearth.GenAI;

/// <summary>GenAI's search keys, with its defaults, and what they mean in Hearth's options.</summary>
internal sealed class Search
{
    private readonly Dictionary<string, double> numbers = new()
    {
        ["batch_size"] = 1,
        ["chunk_size"] = 0,
        ["diversity_penalty"] = 0,
        ["length_penalty"] = 1,
        ["max_length"] = 0,
        ["min_length"] = 0,
        ["no_repeat_ngram_size"] = 0,
        ["num_beams"] = 1,
        ["num_return_sequences"] = 1,
        ["random_seed"] = -1,
        ["repetition_penalty"] = 1,
        ["temperature"] = 1,
        ["top_k"] = 50,
        ["top_p"] = 0,
    };

    private readonly Dictionary<string, bool> switches = new()
    {
        ["do_sample"] = false,
        ["early_stopping"] = true,
        ["past_present_share_buffer"] = false,
    };

    public Search Copy()
    {
        var copy = new Search();
        foreach (var (name, value) in numbers)
            copy.numbers[name] = value;
        foreach (var (name, value) in switches)
            copy.switches[name] = value;
        return copy;
    }

    public bool Knows(string name) => numbers.ContainsKey(name) || switches.ContainsKey(name);

    public double Number(string name) => numbers[Known(numbers, name, "number")];

    public int Count(string name) => int.CreateSaturating(Number(name));

    public bool Switch(string name) => switches[Known(switches, name, "boolean")];

    public void Set(string name, double value)
    {
        bool isFraction = name is "temperature" or "top_p" || name.EndsWith("_penalty");
        numbers[Known(numbers, name, "number")] = isFraction ? value : Math.Truncate(value);
    }

    public void Set(string name, bool value) => switches[Known(switches, name, "boolean")] = value;

    public void Set(JsonProperty key)
    {
        if (key.Value.ValueKind is JsonValueKind.True or JsonValueKind.False)
            Set(key.Name, key.Value.GetBoolean());
        else if (key.Value.ValueKind == JsonValueKind.Number)
            Set(key.Name, key.Value.GetDouble());
        else if (key.Value.ValueKind != JsonValueKind.Null)
            throw new OnnxRuntimeGenAIException($"search.{key.Name} must be a number or a boolean");
    }

    /// <summary>Every key is set, so that no default of Hearth's or of the model's other files shows through.</summary>
    public HearthOptions OptionsFor(int row)
    {
        double topP = Number("top_p");
        int topK = Count("top_k");
        bool samples = Switch("do_sample") && topK != 1 && Number("temperature") != 0 && (topK != 0 || topP != 0);
        if (samples && Count("num_beams") > 1)
            throw new OnnxRuntimeGenAIException(
                "a beam search cannot sample; turn do_sample off, or set num_beams to 1");
        if (Count("num_return_sequences") > Count("num_beams"))
            throw new OnnxRuntimeGenAIException("num_return_sequences is above num_beams; change either");
        var options = new HearthOptions
        {
            ["do_sample"] = samples,
            ["early_stopping"] = Switch("early_stopping"),
            ["temperature"] = samples ? Number("temperature") : 0,
            ["top_k"] = samples ? topK : 1,
            ["top_p"] = !samples || topP == 0 ? 1 : topP,
            ["min_p"] = 0,
            ["diversity_penalty"] = 0,
            ["length_penalty"] = Number("length_penalty"),
            ["repetition_penalty"] = Number("repetition_penalty"),
            ["min_length"] = Math.Min(Count("min_length"), Count("max_length")),
            ["seed"] = Number("random_seed") < 0 ? null : long.CreateSaturating(Number("random_seed")) + row,
        };
        foreach (string name in (string[])["max_length", "no_repeat_ngram_size", "num_beams", "num_return_sequences"])
            options[name] = Count(name);
        return options;
    }

    private static string Known<T>(Dictionary<string, T> keys, string name, string kind) => keys.ContainsKey(name)
        ? name
        : throw new OnnxRuntimeGenAIException(
            $"\"{name}\" is no search option that takes a {kind}; those are {string.Join(", ", keys.Keys)}");
}
