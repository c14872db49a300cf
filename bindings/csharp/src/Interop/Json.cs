using System.Text.Json;

namespace Hearth.Interop;

/// <summary>Reads JSON that a person wrote, and says what was being read when it is wrong.</summary>
internal static class Json
{
    public static JsonElement Parse(string json, string subject)
    {
        ArgumentNullException.ThrowIfNull(json);
        try
        {
            // .NET's own settings files may have both.
            var lenient = new JsonDocumentOptions
            {
                AllowTrailingCommas = true,
                CommentHandling = JsonCommentHandling.Skip,
            };
            using var document = JsonDocument.Parse(json.TrimStart('\uFEFF'), lenient);
            return document.RootElement.Clone();
        }
        catch (JsonException error)
        {
            throw HearthException.Invalid($"{subject} must be JSON: {error.Message}");
        }
    }

    public static JsonElement ParseObject(string json, string subject) =>
        Parse(json, subject) is { ValueKind: JsonValueKind.Object } parsed
            ? parsed
            : throw HearthException.Invalid($"{subject} must be a JSON object");

    /// <summary>This and the next two take any value, and find nothing in one of another kind.</summary>
    public static JsonElement Member(this JsonElement parent, string name) =>
        parent.ValueKind == JsonValueKind.Object && parent.TryGetProperty(name, out var member) ? member : default;

    public static IEnumerable<JsonProperty> Members(this JsonElement parent) =>
        parent.ValueKind == JsonValueKind.Object ? parent.EnumerateObject() : Enumerable.Empty<JsonProperty>();

    public static IEnumerable<JsonElement> Items(this JsonElement list) =>
        list.ValueKind == JsonValueKind.Array ? list.EnumerateArray() : Enumerable.Empty<JsonElement>();

    public static long? Integer(this JsonElement value) =>
        value.ValueKind == JsonValueKind.Number && value.TryGetInt64(out long number) ? number : null;
}
