using System.Globalization;
using System.Text.Json;
using Hearth.Interop;

namespace Hearth;

/// <summary>Where a <see cref="TextGenerationService"/> gets its answers.</summary>
public sealed class TextGenerationSettings
{
    private static readonly string[] routes = ["local", "local-first", "remote-first", "remote"];

    /// <summary>
    /// "local", which sends no prompt away whatever fails, "local-first", "remote-first" or "remote". The side never
    /// changes after the first token.
    /// </summary>
    public string Route { get; set; } = "local";

    /// <summary>A path or a hub name, which is opened when first needed and then kept.</summary>
    public string? Model { get; set; }

    /// <summary>To open it with. The call options among them are defaults for both sides.</summary>
    public HearthOptions Options { get; set; } = new();

    /// <summary>An OpenAI-compatible base address, such as "https://example.com/v1".</summary>
    public string? Remote { get; set; }

    /// <summary>The name that the remote knows its model by.</summary>
    public string? RemoteModel { get; set; }

    /// <summary>"" for none; else the environment's HEARTH_REMOTE_KEY.</summary>
    public string? RemoteKey { get; set; }

    /// <summary>The silence after which the remote has failed.</summary>
    public TimeSpan RemoteTimeout { get; set; } = TimeSpan.FromSeconds(60);

    /// <summary>
    /// Reads a JSON object of these properties, as "RemoteModel" or "remote_model". The options go by their names, and
    /// the timeout is seconds or "hh:mm:ss". An unknown key is refused.
    /// </summary>
    public static TextGenerationSettings FromJson(string json)
    {
        var settings = new TextGenerationSettings();
        foreach (JsonProperty member in Json.ParseObject(json, "the settings").EnumerateObject())
            if (Plain(member.Name) == "options" && member.Value.ValueKind == JsonValueKind.Object)
                foreach (JsonProperty option in member.Value.EnumerateObject())
                    settings.Options[OptionName(option.Name)] = option.Value;
            else
                settings.Set(member.Name, member.Value.ValueKind switch
                {
                    JsonValueKind.String => member.Value.GetString(),
                    JsonValueKind.Number => member.Value.GetRawText(),
                    JsonValueKind.Null => null,
                    _ => throw HearthException.Invalid($"the setting \"{member.Name}\" must be a text or a number"),
                });
        return settings;
    }

    /// <summary>
    /// Likewise reads a section of .NET's configuration, given as <c>section.AsEnumerable(makePathsRelative: true)</c>.
    /// </summary>
    public static TextGenerationSettings FromConfiguration(IEnumerable<KeyValuePair<string, string?>> entries)
    {
        ArgumentNullException.ThrowIfNull(entries);
        var settings = new TextGenerationSettings();
        List<(string Option, string Key, string Value)> items = [];
        foreach (var (path, value) in entries)
            if (path.Split(':', 3) is not [var first, var option, .. var rest] || Plain(first) != "options")
                settings.Set(path, value);
            else if (!string.IsNullOrEmpty(value) && rest is [var key])
                items.Add((OptionName(option), key, value));
            else if (!string.IsNullOrEmpty(value))
                settings.Options[OptionName(option)] = value;
        foreach (var list in items.GroupBy(item => item.Option))
        {
            // Configuration gives an array's items the keys 0, 1, 2, which an object's keys seldom are exactly.
            var byKey = list.ToDictionary(item => item.Key, item => item.Value);
            string[] indices = [.. Enumerable.Range(0, byKey.Count).Select(i => $"{i}")];
            settings.Options[list.Key] =
                indices.All(byKey.ContainsKey) ? indices.Select(key => byKey[key]).ToArray() : byKey;
        }
        return settings;
    }

    private static string Plain(string name) => name.Replace("_", "").Replace("-", "").ToLowerInvariant();

    /// <summary>In .NET's way of writing, "MaxTokens" is max_tokens and "LocalFirst" is local-first.</summary>
    private static string Spelling(IEnumerable<string> names, string name) =>
        names.FirstOrDefault(known => Plain(known) == Plain(name), name);

    private static string OptionName(string name) => Spelling(HearthOptions.Names, name);

    private void Set(string name, string? value)
    {
        string? text = value == "" ? null : value;
        switch (Plain(name))
        {
            case "route": Route = text == null ? "local" : Spelling(routes, text); break;
            case "model": Model = text; break;
            case "remote": Remote = text; break;
            case "remotemodel": RemoteModel = text; break;
            case "remotekey": RemoteKey = value; break;
            case "remotetimeout": RemoteTimeout = text == null ? RemoteTimeout : ParseTimeout(text); break;
            case "" or "options" when text == null: break;
            case "options": throw HearthException.Invalid("Options must be an object, such as {\"max_tokens\": 64}");
            default:
                throw HearthException.Invalid(
                    $"unknown setting \"{name}\"; use Route, Model, Options, Remote, RemoteModel, RemoteKey or "
                    + "RemoteTimeout");
        }
    }

    private static TimeSpan ParseTimeout(string text)
    {
        if (double.TryParse(text, NumberStyles.Float, CultureInfo.InvariantCulture, out double seconds)
            && seconds is > 0 and < int.MaxValue)
            return TimeSpan.FromSeconds(seconds);
        if (text.Count(c => c == ':') == 2 && TimeSpan.TryParse(text, CultureInfo.InvariantCulture, out TimeSpan span))
            return span;
        throw HearthException.Invalid($"RemoteTimeout cannot be \"{text}\"; it takes seconds above 0, or hh:mm:ss");
    }
}
