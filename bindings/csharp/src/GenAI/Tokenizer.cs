using System.Runtime.InteropServices;
using System.Text.Json;
using System.Text.Json.Nodes;
using Hearth.Interop;
using static Hearth.GenAI.OnnxRuntimeGenAIException;

namespace Hearth.GenAI;

/// <summary>A model's tokenizer. As in GenAI, it adds no BOS and hides control tokens, unless told otherwise.</summary>
public sealed class Tokenizer : IDisposable
{
    private readonly Hearth.Tokenizer inner;
    private readonly (int Bos, int[] Eos, int Pad) ids;
    private bool addsSpecial, keepsSpecial;

    /// <summary>The model's tokenizer.</summary>
    public Tokenizer(Model model)
    {
        ArgumentNullException.ThrowIfNull(model);
        inner = Guard(() => new Hearth.Tokenizer(model.Inner));
        ids = (model.BosToken, model.EosTokens, model.PadToken);
    }

    /// <summary>One sequence.</summary>
    public Sequences Encode(string str) => EncodeBatch([str]);

    /// <summary>A sequence for each text, without padding.</summary>
    public Sequences EncodeBatch(string[] strings) =>
        new(Guard(() => Array.ConvertAll(strings, text => inner.Encode(text, addsSpecial))));

    /// <summary>The tokens' text.</summary>
    public string Decode(ReadOnlySpan<int> sequence)
    {
        int[] tokens = [.. sequence];
        return Guard(() => inner.Decode(tokens, keepsSpecial));
    }

    /// <summary>Each sequence's text.</summary>
    public string[] DecodeBatch(Sequences sequences) => [.. sequences.Rows.Select(row => Decode([.. row]))];

    /// <summary>Sets <c>add_special_tokens</c> or <c>skip_special_tokens</c> to "true" or "false".</summary>
    public void UpdateOptions(Dictionary<string, string> options)
    {
        ArgumentNullException.ThrowIfNull(options);
        foreach (var (name, text) in options)
        {
            bool value = text is "0" or "1" ? text == "1"
                : bool.TryParse(text, out bool parsed) ? parsed
                : throw new OnnxRuntimeGenAIException($"{name} must be true or false, not \"{text}\"");
            if (name == "add_special_tokens")
                addsSpecial = value;
            else if (name == "skip_special_tokens")
                keepsSpecial = !value;
            else
                throw new OnnxRuntimeGenAIException(
                    $"unknown tokenizer option \"{name}\"; use add_special_tokens or skip_special_tokens");
        }
    }

    /// <summary>Renders a chat.</summary>
    /// <param name="template_str">A Jinja template; null or empty for the model's own.</param>
    /// <param name="messages">A JSON array of messages.</param>
    /// <param name="tools">A JSON array of tools, or null or empty.</param>
    /// <param name="add_generation_prompt">Ends with the start of the assistant's turn.</param>
    public string ApplyChatTemplate(string? template_str, string messages, string? tools, bool add_generation_prompt) =>
        Guard(() =>
        {
            var chat = new JsonObject
            {
                ["messages"] = ReadList(messages, "the messages"),
                ["add_generation_prompt"] = add_generation_prompt,
            };
            if (!string.IsNullOrEmpty(tools))
                chat["tools"] = ReadList(tools, "the tools");
            if (string.IsNullOrEmpty(template_str))
                return inner.Render(chat.ToJsonString());
            foreach (JsonProperty token in inner.Describe().Member("special_tokens").Members())
                chat[token.Name] = token.Value.Member("text").GetString();
            return inner.Render(chat.ToJsonString(), template_str);
        });

    /// <summary>The token that starts a text.</summary>
    public int GetBosTokenId() => ids.Bos;

    /// <summary>The tokens that end an answer.</summary>
    public ReadOnlySpan<int> GetEosTokenIds() => ids.Eos;

    /// <summary>The token that pads a batch.</summary>
    public int GetPadTokenId() => ids.Pad;

    /// <summary>Starts decoding token by token.</summary>
    public TokenizerStream CreateStream() => new(Guard(() => inner.CreateStream(keepsSpecial)));

    /// <summary>Frees the tokenizer, once no stream needs it.</summary>
    public void Dispose() => inner.Dispose();

    private static JsonArray? ReadList(string json, string subject) =>
        Json.Parse(json, subject) is { ValueKind: JsonValueKind.Array } list
            ? JsonArray.Create(list)
            : throw new OnnxRuntimeGenAIException($"{subject} must be a JSON array");
}

/// <summary>Turns tokens into whole characters as they come.</summary>
public sealed class TokenizerStream : IDisposable
{
    private readonly TextStream inner;

    internal TokenizerStream(TextStream inner) => this.inner = inner;

    /// <summary>The characters that this token completes, which may be none.</summary>
    public string Decode(int token) => Guard(() => inner.Push(token));

    /// <summary>Frees the stream.</summary>
    public void Dispose() => inner.Dispose();
}

/// <summary>Lists of tokens.</summary>
public sealed class Sequences : IDisposable
{
    internal Sequences(int[][] rows) => Rows = Array.ConvertAll(rows, row => row.ToList());

    /// <summary>How many there are.</summary>
    public ulong NumSequences => (ulong)Rows.Length;

    internal List<int>[] Rows { get; }

    /// <summary>One of them.</summary>
    public ReadOnlySpan<int> this[ulong sequenceIndex] => CollectionsMarshal.AsSpan(Row(sequenceIndex));

    /// <summary>Adds a token to one of them.</summary>
    public void Append(int token, ulong sequenceIndex) => Row(sequenceIndex).Add(token);

    /// <summary>Has no effect: the tokens are in managed memory.</summary>
    public void Dispose()
    {
    }

    private List<int> Row(ulong sequenceIndex)
    {
        ArgumentOutOfRangeException.ThrowIfGreaterThanOrEqual(sequenceIndex, NumSequences);
        return Rows[sequenceIndex];
    }
}
