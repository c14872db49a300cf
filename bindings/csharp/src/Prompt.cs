using System.Collections;
using System.Text;
using System.Text.Json;
using System.Text.Json.Nodes;
using Hearth.Interop;

namespace Hearth;

/// <summary>A turn of a chat.</summary>
/// <param name="Role">"system", "user", "assistant" or "tool".</param>
/// <param name="Content">Plain text, which cannot forge another turn.</param>
public sealed record Message(string Role, string Content)
{
    /// <summary>The calls that an assistant's turn made.</summary>
    public IReadOnlyList<ToolCall> ToolCalls { get; init; } = [];

    /// <summary>The call whose result a tool's turn gives.</summary>
    public string? ToolCallId { get; init; }

    /// <summary>Instructions for the whole chat.</summary>
    public static Message System(string content) => new("system", content);

    /// <summary>What the user says.</summary>
    public static Message User(string content) => new("user", content);

    /// <summary>What the model said.</summary>
    public static Message Assistant(string content) => new("assistant", content);

    /// <summary>What the model said, with its tool calls.</summary>
    public static Message Assistant(Answer answer) => new("assistant", answer.Text) { ToolCalls = answer.ToolCalls };

    /// <summary>The result of a tool call.</summary>
    public static Message Tool(ToolCall call, string result) => new("tool", result) { ToolCallId = call.Id };
}

/// <summary>A function that the model may ask to have called.</summary>
/// <param name="Name">What a <see cref="ToolCall"/> names it by.</param>
/// <param name="Description">What it does, for the model to read.</param>
/// <param name="Parameters">A JSON Schema of its arguments.</param>
public sealed record Tool(string Name, string Description, string Parameters);

/// <summary>The model's request to call a tool.</summary>
/// <param name="Id">Ties the result to the call.</param>
/// <param name="Name">One of the prompt's tools.</param>
/// <param name="Arguments">A JSON object.</param>
public sealed record ToolCall(string Id, string Name, string Arguments);

/// <summary>What to answer: a chat's messages. A string converts to a chat of one message from the user.</summary>
public sealed class Prompt : IEnumerable<Message>
{
    private string? rawText;

    /// <summary>The turns so far.</summary>
    public IList<Message> Messages { get; } = new List<Message>();

    /// <summary>The tools that the model may call.</summary>
    public IList<Tool> Tools { get; } = new List<Tool>();

    /// <summary>More members of the chat: OpenAI's <c>tool_choice</c>, or variables of the template.</summary>
    public JsonObject Extra { get; } = [];

    /// <summary>A chat of one message from the user.</summary>
    public static implicit operator Prompt(string text) =>
        [Message.User(text ?? throw new ArgumentNullException(nameof(text)))];

    /// <summary>A text to continue, without the chat template. It gets BOS, and may spell control tokens.</summary>
    public static Prompt Raw(string text) => new() { rawText = text ?? throw new ArgumentNullException(nameof(text)) };

    /// <summary>Adds a turn.</summary>
    public void Add(Message message) => Messages.Add(message ?? throw new ArgumentNullException(nameof(message)));

    /// <inheritdoc/>
    public IEnumerator<Message> GetEnumerator() => Messages.GetEnumerator();

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    /// <summary>The raw text or the chat's JSON, which later changes to the prompt leave alone.</summary>
    internal static Frozen Freeze(Prompt prompt)
    {
        ArgumentNullException.ThrowIfNull(prompt);
        if (prompt.rawText == null)
            return new(prompt.ToJson(), IsRaw: false);
        if (prompt.Messages.Count + prompt.Tools.Count + prompt.Extra.Count > 0)
            throw HearthException.Invalid("a raw prompt takes no messages, tools or variables; use a chat instead");
        return new(prompt.rawText, IsRaw: true);
    }

    private string ToJson()
    {
        using var buffer = new MemoryStream();
        using (var json = new Utf8JsonWriter(buffer))
        {
            json.WriteStartObject();
            WriteList(json, "messages", Messages, WriteMessage);
            if (Tools.Count > 0)
                WriteList(json, "tools", Tools, WriteTool);
            foreach (var (name, value) in Extra)
            {
                json.WritePropertyName(name);
                json.WriteRawValue(value?.ToJsonString() ?? "null");
            }
            json.WriteEndObject();
        }
        return Encoding.UTF8.GetString(buffer.ToArray());
    }

    private static void WriteList<T>(
        Utf8JsonWriter json, string name, IEnumerable<T> items, Action<Utf8JsonWriter, T> writeMembers)
    {
        json.WriteStartArray(name);
        foreach (T item in items)
        {
            json.WriteStartObject();
            writeMembers(json, item ?? throw HearthException.Invalid($"one of the {name} is null"));
            json.WriteEndObject();
        }
        json.WriteEndArray();
    }

    private static void WriteMessage(Utf8JsonWriter json, Message message)
    {
        json.WriteString("role", message.Role);
        json.WriteString("content", message.Content);
        if (message.ToolCallId != null)
            json.WriteString("tool_call_id", message.ToolCallId);
        if (message.ToolCalls.Count > 0)
            WriteList(json, "tool_calls", message.ToolCalls, WriteCall);
    }

    private static void WriteCall(Utf8JsonWriter json, ToolCall call)
    {
        json.WriteString("id", call.Id);
        StartFunction(json, call.Name);
        json.WriteString("arguments", call.Arguments);
        json.WriteEndObject();
    }

    private static void WriteTool(Utf8JsonWriter json, Tool tool)
    {
        StartFunction(json, tool.Name);
        json.WriteString("description", tool.Description);
        json.WritePropertyName("parameters");
        Json.ParseObject(tool.Parameters, $"the parameters of {tool.Name}").WriteTo(json);
        json.WriteEndObject();
    }

    private static void StartFunction(Utf8JsonWriter json, string name)
    {
        json.WriteString("type", "function");
        json.WriteStartObject("function");
        json.WriteString("name", name);
    }

    internal readonly record struct Frozen(string Text, bool IsRaw);
}
