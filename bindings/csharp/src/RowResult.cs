using Hearth.Interop;

namespace Hearth;

/// <summary>The result for one input. If that failed, reading its values throws <see cref="Error"/>.</summary>
public abstract unsafe class RowResult
{
    private readonly float[] values;

    private protected RowResult(CRows* rows, int index)
    {
        Index = index;
        TokenCount = (int)rows->Tokens[index];
        Error = rows->Errors[index] == null ? null : new(rows->Statuses[index], Utf8.Read(rows->Errors[index]));
        values = new Span<float>(rows->Values + (nuint)index * rows->Width, (int)rows->Width).ToArray();
    }

    /// <summary>The input's place among those of the call.</summary>
    public int Index { get; }

    /// <summary>How many tokens the model read.</summary>
    public int TokenCount { get; }

    /// <summary>Why this input could not be run, or null.</summary>
    public HearthException? Error { get; }

    private protected float[] Values => Error == null ? values : throw Error;
}

/// <summary>A text's vector.</summary>
public sealed unsafe class Embedding : RowResult
{
    private Embedding(CRows* rows, int index) : base(rows, index)
    {
    }

    /// <summary>The vector.</summary>
    public float[] Vector => Values;

    internal static Embedding[] ReadAll(CRows* rows) =>
        [.. Enumerable.Range(0, (int)rows->Count).Select(i => new Embedding(rows, i))];
}

/// <summary>The labels of a text or an image.</summary>
public sealed unsafe class Classification : RowResult
{
    private readonly string[] labels;
    private readonly int best;
    private Dictionary<string, float>? scores;

    private Classification(CRows* rows, int index, string[] labels) : base(rows, index) =>
        (this.labels, best) = (labels, (int)rows->Best[index]);

    /// <summary>The likeliest label.</summary>
    public string Label => Error == null ? labels[best] : throw Error;

    /// <summary>Its probability.</summary>
    public float Score => Values[best];

    /// <summary>Every label's probability. Of classes that share a name, as two of ImageNet's do, the higher.</summary>
    public IReadOnlyDictionary<string, float> Scores => scores ??= labels.Zip(Values)
        .GroupBy(pair => pair.First, pair => pair.Second)
        .ToDictionary(group => group.Key, group => group.Max());

    internal static Classification[] ReadAll(CRows* rows)
    {
        string[] labels = [.. Enumerable.Range(0, (int)rows->Width).Select(i => Utf8.Read(rows->Labels[i]))];
        return [.. Enumerable.Range(0, (int)rows->Count).Select(i => new Classification(rows, i, labels))];
    }
}

/// <summary>A text's relevance to a query.</summary>
public sealed unsafe class Ranking : RowResult
{
    private Ranking(CRows* rows, int index) : base(rows, index)
    {
    }

    /// <summary>A cross-encoder's logit, or an embedding model's cosine.</summary>
    public float Score => Values[0];

    internal static Ranking[] ReadAll(CRows* rows) =>
        [.. Enumerable.Range(0, (int)rows->Count).Select(i => new Ranking(rows, (int)rows->Order[i]))];
}
