using System.Collections;
using System.Globalization;
using System.Text.Json;
using System.Text.Json.Nodes;
using Hearth.Interop;

namespace Hearth;

/// <summary>
/// Options by the names that the command and the C API use, with properties for the common ones. Each is checked when
/// it is set. A call copies them, and reads those of its own scope; call options given to a model become its defaults.
/// </summary>
public sealed class HearthOptions
{
    private static readonly Lazy<Dictionary<string, string>> types = new(ListTypes);
    private readonly Dictionary<string, string[]> texts = [];

    /// <summary>No option is set.</summary>
    public HearthOptions()
    {
    }

    /// <summary>A copy of other options, if there are any.</summary>
    public HearthOptions(HearthOptions? other)
    {
        if (other != null)
            (texts, Notices) = (new(other.texts), other.Notices);
    }

    /// <summary>Hears of what is no error but worth telling, such as a fallback, on the thread of the call.</summary>
    public Action<string>? OnNotice
    {
        get => Notices?.Listener;
        set => Notices = value == null ? null : new Notices(value);
    }

    /// <summary>How many threads compute.</summary>
    public int? Threads { get => Get<int>("threads"); set => this["threads"] = value; }

    /// <summary>Where to run: providers in order of preference, such as "cuda,vulkan,cpu".</summary>
    public string? Provider { get => (string?)this["provider"]; set => this["provider"] = value; }

    /// <summary>"Q4_0" or "Q8_0" quantises float weights while loading.</summary>
    public string? Quantize { get => (string?)this["quantize"]; set => this["quantize"] = value; }

    /// <summary>Stop after this many new tokens.</summary>
    public int? MaxTokens { get => Get<int>("max_tokens"); set => this["max_tokens"] = value; }

    /// <summary>Higher is more random; 0 takes the likeliest token.</summary>
    public double? Temperature { get => Get<double>("temperature"); set => this["temperature"] = value; }

    /// <summary>Draw from this many of the likeliest tokens; 0 keeps all.</summary>
    public int? TopK { get => Get<int>("top_k"); set => this["top_k"] = value; }

    /// <summary>Draw from the likeliest tokens that add up to this probability.</summary>
    public double? TopP { get => Get<double>("top_p"); set => this["top_p"] = value; }

    /// <summary>The same seed repeats the same draws.</summary>
    public ulong? Seed { get => Get<ulong>("seed"); set => this["seed"] = value; }

    /// <summary>End the answer just before any of these texts.</summary>
    public string[]? Stop { get => (string[]?)this["stop"]; set => this["stop"] = value; }

    /// <summary>Answer only with JSON that satisfies this JSON Schema.</summary>
    public string? JsonSchema { get => (string?)this["json_schema"]; set => this["json_schema"] = value; }

    internal static IEnumerable<string> Names => types.Value.Keys;

    internal Notices? Notices { get; private set; }

    /// <summary>
    /// Any option, such as <c>["min_p"] = 0.05</c>. It takes a text, a number, a boolean or JSON, and null unsets it.
    /// A list takes a collection too, and one of NAME=VALUE items a dictionary. Reading gives a string, or for a list
    /// an array of them.
    /// </summary>
    public object? this[string name]
    {
        get
        {
            if (!types.Value.ContainsKey(name))
                Check(name, null);
            return !texts.TryGetValue(name, out var items) ? null : IsList(name) ? items.Clone() : items[0];
        }
        set
        {
            ArgumentNullException.ThrowIfNull(name);
            string[]? items = ItemsOf(name, value);
            Check(name, items);
            if (items == null)
                texts.Remove(name);
            else
                texts[name] = items;
        }
    }

    /// <summary>Reads a JSON object such as <c>{"top_k": 40, "stop": ["\n"]}</c>.</summary>
    public static HearthOptions FromJson(string json)
    {
        var options = new HearthOptions();
        foreach (JsonProperty member in Json.ParseObject(json, "the options").EnumerateObject())
            options[member.Name] = member.Value;
        return options;
    }

    private static bool IsList(string name) => types.Value.GetValueOrDefault(name) == "list";

    internal void WriteTo(nint options, Arguments arguments)
    {
        foreach (var (name, items) in texts)
            Write(options, arguments, name, items);
    }

    private T? Get<T>(string name) where T : struct, IParsable<T> =>
        texts.TryGetValue(name, out var items) ? T.Parse(items[0], CultureInfo.InvariantCulture) : null;

    private static void Check(string name, string[]? items)
    {
        using var arguments = new Arguments();
        Write(arguments.NewOptions(), arguments, name, items);
    }

    private static unsafe void Write(nint options, Arguments arguments, string name, string[]? items)
    {
        // An empty list overrides the model's own, and only JSON can say it.
        if (items is [])
            HearthException.Check(Native.hearth_options_set_json(options, arguments.Text($"{{\"{name}\": []}}")));
        foreach (string? value in items ?? new string?[] { null })
            HearthException.Check(Native.hearth_options_set(options, arguments.Text(name), arguments.Text(value)));
    }

    private static string[]? ItemsOf(string name, object? value) => value switch
    {
        null or JsonElement { ValueKind: JsonValueKind.Null } => null,
        JsonNode node => ItemsOf(name, Json.Parse(node.ToJsonString(), name)),
        _ when !IsList(name) => [TextOf(name, value)],
        JsonElement { ValueKind: JsonValueKind.Array } list =>
            [.. list.EnumerateArray().Select(item => TextOf(name, item))],
        JsonElement { ValueKind: JsonValueKind.Object } pairs =>
            [.. pairs.EnumerateObject().Select(pair => $"{pair.Name}={TextOf(name, pair.Value)}")],
        IDictionary pairs =>
            [.. pairs.Keys.Cast<object>().Select(key => $"{TextOf(name, key)}={TextOf(name, pairs[key])}")],
        IEnumerable list and not string => [.. list.Cast<object>().Select(item => TextOf(name, item))],
        _ => [TextOf(name, value)],
    };

    private static string TextOf(string name, object? value) => value switch
    {
        string text => text,
        bool flag => flag ? "true" : "false",
        JsonElement { ValueKind: JsonValueKind.String } text => text.GetString()!,
        JsonElement { ValueKind: JsonValueKind.Number or JsonValueKind.True or JsonValueKind.False } json =>
            json.GetRawText(),
        JsonElement json when types.Value.GetValueOrDefault(name) == "json" => json.GetRawText(),
        IFormattable number => number.ToString(null, CultureInfo.InvariantCulture),
        _ => throw Refusal(name, value),
    };

    private static HearthException Refusal(string name, object? value)
    {
        Check(name, null);
        string given = value is JsonElement json ? json.GetRawText() : value?.GetType().Name ?? "null";
        return HearthException.Invalid($"{name} cannot take {given}; give a text, a number or a boolean");
    }

    private static unsafe Dictionary<string, string> ListTypes()
    {
        Dictionary<string, string> found = [];
        COptionInfo* option;
        for (nuint i = 0; (option = Native.hearth_option_at(i)) != null; i++)
            found[Utf8.Read(option->Name)] = Utf8.Read(option->Type);
        return found;
    }
}
