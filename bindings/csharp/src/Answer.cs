using Hearth.Interop;

namespace Hearth;

/// <summary>An answer. Its string form is its text.</summary>
public sealed record Answer
{
    /// <summary>The text, without the reasoning and the tool calls.</summary>
    public string Text { get; init; } = "";

    /// <summary>What a reasoning model thought first.</summary>
    public string Reasoning { get; init; } = "";

    /// <summary>The tools that the model asks to have called.</summary>
    public IReadOnlyList<ToolCall> ToolCalls { get; init; } = [];

    /// <summary>"stop", "length", "tool_calls" or a remote's "content_filter"; null until it is done.</summary>
    public string? FinishReason { get; init; }

    /// <summary>"local" or "remote".</summary>
    public string Source { get; init; } = "local";

    /// <summary>The tokens, without the prompt and the end token. A remote's answer has none.</summary>
    public IReadOnlyList<int> Tokens { get; init; } = [];

    /// <summary>With the <c>logprobs</c> option, a row for each token: itself, then the likeliest.</summary>
    public IReadOnlyList<IReadOnlyList<Logprob>> Logprobs { get; init; } = [];

    /// <summary>Of a beam, or one of several samples: log-probability / length ^ <c>length_penalty</c>.</summary>
    public double Score { get; init; }

    /// <summary>With <c>num_return_sequences</c>, the other answers.</summary>
    public IReadOnlyList<Answer> Alternatives { get; init; } = [];

    /// <summary>What the call took.</summary>
    public Usage Usage { get; init; } = new();

    /// <inheritdoc/>
    public override string ToString() => Text;
}

/// <summary>A token's log-probability, before any penalty, cut or constraint.</summary>
/// <param name="Piece">The token's text. A part of a character reads as U+FFFD.</param>
/// <param name="Token">Its id; null from a remote.</param>
/// <param name="Value">The natural logarithm of its probability.</param>
public readonly record struct Logprob(string Piece, int? Token, float Value);

/// <summary>What a call took. What a remote does not tell is 0.</summary>
public sealed record Usage
{
    /// <summary>The prompt's tokens.</summary>
    public int PromptTokens { get; init; }

    /// <summary>Of those, the ones that did not need computing again.</summary>
    public int CachedTokens { get; init; }

    /// <summary>The tokens of all the answers.</summary>
    public int NewTokens { get; init; }

    /// <summary>The seed that repeats the draws.</summary>
    public ulong Seed { get; init; }

    /// <summary>Where the model ran, such as "cpu" or "remote".</summary>
    public string Provider { get; init; } = "";

    /// <summary>Until the first token.</summary>
    public TimeSpan PromptTime { get; init; }

    /// <summary>For the tokens after it.</summary>
    public TimeSpan DecodeTime { get; init; }
}

/// <summary>What a streamed answer has grown by. Its string form is its text.</summary>
/// <param name="Text">Whole characters, which may be none.</param>
/// <param name="Reasoning">Likewise, of the reasoning.</param>
/// <param name="Source">"local" or "remote".</param>
/// <param name="Answer">In the last update, which adds no text, the whole answer; before that, null.</param>
public sealed record AnswerUpdate(string Text, string Reasoning, string Source, Answer? Answer = null)
{
    /// <inheritdoc/>
    public override string ToString() => Text;
}

/// <summary>Copies the answers of a generator or a request.</summary>
internal abstract unsafe class AnswerReader(string source)
{
    protected abstract CAnswer* At(nuint index);

    protected abstract string Piece(int token);

    public Answer Read(CResult result)
    {
        List<Answer> all = [];
        for (nuint i = 0; At(i) != null; i++)
            all.Add(Read(*At(i)));
        var usage = new Usage
        {
            PromptTokens = int.CreateSaturating(result.PromptTokens),
            CachedTokens = int.CreateSaturating(result.CachedTokens),
            NewTokens = IsLocal ? all.Sum(answer => answer.Tokens.Count) : int.CreateSaturating(result.NewTokens),
            Seed = result.Seed,
            Provider = Utf8.Read(result.Provider),
            PromptTime = TimeSpan.FromSeconds(result.PromptSeconds),
            DecodeTime = TimeSpan.FromSeconds(result.DecodeSeconds),
        };
        Answer[] others = [.. all.Skip(1).Select(other => other with { Usage = usage })];
        return all[0] with { Usage = usage, Alternatives = others };
    }

    private bool IsLocal => source == "local";

    private Answer Read(CAnswer answer)
    {
        var calls = new ToolCall[answer.ToolCallCount];
        for (int i = 0; i < calls.Length; i++)
        {
            CToolCall call = answer.ToolCalls[i];
            calls[i] = new(Utf8.Read(call.Id), Utf8.Read(call.Name), Utf8.Read(call.Arguments));
        }
        var rows = new Logprob[answer.LogprobsPerToken == 0 ? 0 : answer.TokenCount][];
        for (int i = 0, width = (int)answer.LogprobsPerToken; i < rows.Length; i++)
            rows[i] = [.. new Span<CLogprob>(answer.Logprobs + (long)i * width, width).ToArray()
                .Where(entry => entry.Token >= 0)
                .Select(entry => new Logprob(Piece(entry.Token), IsLocal ? entry.Token : null, entry.Logprob))];
        return new Answer
        {
            Text = answer.Text.ToString(),
            Reasoning = answer.Reasoning.ToString(),
            ToolCalls = calls,
            FinishReason = Utf8.ReadOrNull(answer.FinishReason),
            Source = source,
            Tokens = IsLocal ? new Span<int>(answer.Tokens, (int)answer.TokenCount).ToArray() : [],
            Logprobs = rows,
            Score = answer.Score,
        };
    }
}

/// <summary>Turns a growing answer into updates.</summary>
internal sealed unsafe class Growth(Action<AnswerUpdate> onUpdate)
{
    private nuint textShown, reasoningShown;

    public void Show(CAnswer* answer, string source)
    {
        string text = Rest(answer->Text, ref textShown), reasoning = Rest(answer->Reasoning, ref reasoningShown);
        if (text != "" || reasoning != "")
            onUpdate(new AnswerUpdate(text, reasoning, source));
    }

    private static string Rest(CString whole, ref nuint shown)
    {
        string rest = Utf8.Read(whole.Data + shown, whole.Size - shown);
        shown = whole.Size;
        return rest;
    }
}
