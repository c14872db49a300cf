using System.Runtime.InteropServices;
using Hearth.Interop;
using static Hearth.GenAI.OnnxRuntimeGenAIException;

namespace Hearth.GenAI;

/// <summary>Generates a batch of sequences, a token at a time.</summary>
public sealed class Generator : IDisposable
{
    private readonly List<Row> rows = [];
    private readonly int maxLength, padToken, eosToken, beamsReturned;
    private volatile CancellationTokenSource terminator = new();
    private int[] nextTokens = [];
    private int length;
    private bool isDone;

    /// <summary>An empty batch. Later changes to the parameters leave it alone.</summary>
    public Generator(Model model, GeneratorParams generatorParams)
    {
        ArgumentNullException.ThrowIfNull(model);
        ArgumentNullException.ThrowIfNull(generatorParams);
        Search search = generatorParams.Search;
        (maxLength, padToken, eosToken) = (search.Count("max_length"), model.PadToken, model.EosTokens[0]);
        beamsReturned = search.Count("num_beams") > 1 ? search.Count("num_return_sequences") : 0;
        if (maxLength > model.ContextLength)
            throw new OnnxRuntimeGenAIException(
                $"max_length ({maxLength}) is above the model's context length ({model.ContextLength})");
        if (search.Count("batch_size") is < 1 or > 256)
            throw new OnnxRuntimeGenAIException("batch_size must be from 1 to 256");
        for (int i = 0; i < search.Count("batch_size"); i++)
            rows.Add(Guard(() =>
            {
                HearthOptions options = search.OptionsFor(i);
                if (generatorParams.Guidance is var (option, value))
                    options[option] = value;
                return new Row(new Hearth.Generator(model.Inner, options));
            }));
    }

    private bool HasBeams => beamsReturned > 0;

    /// <summary>Whether every sequence has ended or reached <c>max_length</c>.</summary>
    public bool IsDone()
    {
        CheckTerminated();
        return isDone;
    }

    /// <summary>The length of the sequences.</summary>
    public ulong TokenCount() => (ulong)length;

    /// <summary>Adds tokens and runs the model on them. A batch takes its padded rows end to end.</summary>
    public void AppendTokens(ReadOnlySpan<int> inputIDs)
    {
        if (inputIDs.IsEmpty || inputIDs.Length % rows.Count != 0)
            throw new OnnxRuntimeGenAIException($"{inputIDs.Length} tokens do not fill a batch_size of {rows.Count}");
        int[][] padded = [.. inputIDs.ToArray().Chunk(inputIDs.Length / rows.Count)];
        Append(rows.Count == 1 ? padded : Array.ConvertAll(padded, WithoutPadding), padded[0].Length);
    }

    /// <summary>Adds a sequence to each row, padded on the right, and runs the model on them.</summary>
    public void AppendTokenSequences(Sequences sequences)
    {
        ArgumentNullException.ThrowIfNull(sequences);
        if (sequences.Rows.Length != rows.Count)
            throw new OnnxRuntimeGenAIException(
                $"there are {sequences.NumSequences} sequences; set batch_size to that");
        Append(Array.ConvertAll(sequences.Rows, row => row.ToArray()), sequences.Rows.Max(row => row.Count));
    }

    /// <summary>Chooses each row's next token. The end token that finishes the last row is not added.</summary>
    public void GenerateNextToken()
    {
        CancellationToken terminated = CheckTerminated();
        if (length >= maxLength)
            throw new OnnxRuntimeGenAIException($"the sequence is already at max_length ({maxLength})");
        if (isDone)
            return;
        ForEachRow(row => row.Chosen ??= Choose(row, terminated));
        nextTokens = [.. rows.Select(row => row.Chosen!.Value)];
        rows.ForEach(row => row.Chosen = null);
        isDone = rows.All(row => row.HasEnded);
        if (isDone)
            return;
        for (int i = 0; i < rows.Count && !HasBeams; i++)
            rows[i].Tokens.Add(nextTokens[i]);
        isDone = ++length >= maxLength && !HasBeams;
    }

    /// <summary>The token that each row last chose or was given, an end token included.</summary>
    public ReadOnlySpan<int> GetNextTokens() => HasBeams
        ? throw new OnnxRuntimeGenAIException("a beam search has no next token; call GetSequence when it is done")
        : nextTokens;

    /// <summary>
    /// A row's prompt and answer. A finished beam search has <c>num_return_sequences</c> for each row.
    /// </summary>
    public ReadOnlySpan<int> GetSequence(ulong index)
    {
        ulong perRow = HasBeams && isDone ? (ulong)beamsReturned : 1;
        if (index >= perRow * (ulong)rows.Count)
            throw new OnnxRuntimeGenAIException($"there is no sequence {index}");
        Row row = rows[(int)(index / perRow)];
        return HasBeams ? row.Engine.GetSequence((int)(index % perRow)) : CollectionsMarshal.AsSpan(row.Tokens);
    }

    /// <summary>Keeps the first tokens. A batch can only go back to 0, and a beam search not at all.</summary>
    public void RewindTo(ulong newLength)
    {
        if (newLength == (ulong)length)
            return;
        if (newLength > (ulong)length)
            throw new OnnxRuntimeGenAIException($"cannot rewind {length} tokens to {newLength}");
        if (HasBeams || (rows.Count > 1 && newLength != 0))
            throw new OnnxRuntimeGenAIException("a batch can only rewind to 0, and a beam search not at all");
        length = (int)newLength;
        foreach (Row row in rows)
        {
            Guard(() => row.Engine.Rewind(length));
            row.Restart(row.Tokens[..length]);
        }
        isDone = false;
    }

    /// <summary>
    /// Sets <c>terminate_session</c>, from any thread: "1" fails the running call and later ones until "0".
    /// </summary>
    public void SetRuntimeOption(string key, string value)
    {
        if (key != "terminate_session" || value is not ("0" or "1"))
            throw new OnnxRuntimeGenAIException("the only runtime option is terminate_session, which takes 0 or 1");
        if (value == "1")
            terminator.Cancel();
        else if (terminator.IsCancellationRequested)
            terminator = new();
    }

    /// <summary>Frees the generator.</summary>
    public void Dispose() => rows.ForEach(row => row.Engine.Dispose());

    private CancellationToken CheckTerminated() => terminator.Token is { IsCancellationRequested: false } token
        ? token
        : throw new OnnxRuntimeGenAIException("the session is terminated; set terminate_session to 0 to go on");

    private int[] WithoutPadding(int[] row) => row[..Math.Max(1, row.AsSpan().LastIndexOfAnyExcept(padToken) + 1)];

    private void Append(int[][] prompts, int width)
    {
        CancellationToken terminated = CheckTerminated();
        if (prompts.Any(prompt => prompt is []))
            throw new OnnxRuntimeGenAIException("there are no tokens to append");
        if (width > maxLength - length)
            throw new OnnxRuntimeGenAIException($"{length} tokens and {width} more exceed max_length ({maxLength})");
        if (length > 0 && (rows.Count > 1 || HasBeams))
            throw new OnnxRuntimeGenAIException(
                "a batch or a beam search takes tokens only once; rewind it to 0 first");
        try
        {
            for (int i = 0; i < rows.Count; i++)
                Guard(() => rows[i].Engine.Append(prompts[i]));
        }
        catch (OnnxRuntimeGenAIException) when (rows.Count > 1)
        {
            rows.ForEach(row => row.Engine.Rewind(0));
            throw;
        }
        for (int i = 0; i < rows.Count; i++)
            rows[i].Restart(
                [.. rows[i].Tokens, .. prompts[i], .. Enumerable.Repeat(padToken, width - prompts[i].Length)]);
        (length, isDone, nextTokens) = (length + width, false, [.. rows.Select(row => row.Tokens[^1])]);
        ForEachRow(row => row.Engine.Compute(terminated));
    }

    private int Choose(Row row, CancellationToken terminated)
    {
        if (row.HasEnded)
            return padToken;
        int? token = row.Engine.IsDone ? null : row.Engine.Next(terminated);
        row.HasEnded = token == null && row.Engine.IsDone;
        return token ?? row.Engine.EndToken() ?? eosToken;
    }

    /// <summary>Rows that ask at the same time share one pass over the weights.</summary>
    private void ForEachRow(Action<Row> step) => Guard(() =>
    {
        if (rows is [var only])
            step(only);
        else
            Task.WhenAll(rows.Select(row => Background.Run(() => step(row)))).GetAwaiter().GetResult();
    });

    /// <summary>GenAI's sequence has padding and end tokens, which the engine's has not.</summary>
    private sealed class Row(Hearth.Generator engine)
    {
        public Hearth.Generator Engine { get; } = engine;

        public List<int> Tokens { get; private set; } = [];

        public bool HasEnded { get; set; }

        /// <summary>Kept from a step that failed in another row.</summary>
        public int? Chosen { get; set; }

        public void Restart(List<int> tokens) => (Tokens, HasEnded, Chosen) = (tokens, false, null);
    }
}
