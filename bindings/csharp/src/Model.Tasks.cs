using Hearth.Interop;

namespace Hearth;

public sealed unsafe partial class Model
{
    private delegate nint RowsCall(nint model, CString* texts, nuint count, nint options, CRows** rows);

    private delegate T[] RowsReader<T>(CRows* rows);

    /// <summary>The text's vector, pooled and normalised as the model's files or the options say.</summary>
    public float[] Embed(string text, HearthOptions? options = null) => Embed([text], options)[0].Vector;

    /// <summary>Each text's vector, in order. A text that cannot be run fails only its own row.</summary>
    public Embedding[] Embed(IEnumerable<string> texts, HearthOptions? options = null) =>
        RunRows(texts, options, Native.hearth_embed, Embedding.ReadAll);

    /// <summary>Labels a text. An embedding or chat model takes your labels, in the <c>label</c> option.</summary>
    public Classification Classify(string text, HearthOptions? options = null) =>
        Succeeded(Classify([text], options)[0]);

    /// <summary>Labels each text, in order. A text that cannot be run fails only its own row.</summary>
    public Classification[] Classify(IEnumerable<string> texts, HearthOptions? options = null) =>
        RunRows(texts, options, Native.hearth_classify, Classification.ReadAll);

    /// <summary>The texts' relevance to the query, best first and failed rows last.</summary>
    public Ranking[] Rerank(string query, IEnumerable<string> texts, HearthOptions? options = null)
    {
        using var arguments = new Arguments();
        CString asked = arguments.String(query);
        RowsCall rerank = (model, strings, count, settings, rows) =>
            Native.hearth_rerank(model, asked, strings, count, settings, rows);
        return RunRows(texts, options, rerank, Ranking.ReadAll);
    }

    /// <summary>Labels a decoded, upright image of any size.</summary>
    /// <param name="pixels">Packed rows from the top, with a byte for each channel.</param>
    /// <param name="width">In pixels.</param>
    /// <param name="height">In pixels.</param>
    /// <param name="channels">1 for grey or 3 for RGB; one more is alpha, which is ignored.</param>
    /// <param name="options">Call options.</param>
    public Classification ClassifyImage(
        ReadOnlySpan<byte> pixels, int width, int height, int channels = 3, HearthOptions? options = null)
    {
        if (width < 1 || height < 1 || channels < 1 || (Int128)width * height * channels != pixels.Length)
            throw HearthException.Invalid(
                $"{pixels.Length} bytes are no image of {width} by {height} pixels with {channels} channels");
        using var model = Handle.Share();
        using var arguments = new Arguments();
        fixed (byte* data = pixels)
        {
            CImage image = new() { Pixels = data, Width = (nuint)width, Height = (nuint)height };
            image.Channels = (nuint)channels;
            CRows* rows;
            HearthException.Check(Native.hearth_classify_images(model, &image, 1, arguments.Options(options), &rows));
            return Succeeded(TakeRows(rows, Classification.ReadAll)[0]);
        }
    }

    private static T Succeeded<T>(T row) where T : RowResult => row.Error == null ? row : throw row.Error;

    private T[] RunRows<T>(IEnumerable<string> texts, HearthOptions? options, RowsCall call, RowsReader<T> read)
    {
        ArgumentNullException.ThrowIfNull(texts);
        string[] all = [.. texts];
        using var model = Handle.Share();
        using var arguments = new Arguments();
        CRows* rows;
        HearthException.Check(
            call(model, arguments.Strings(all), (nuint)all.Length, arguments.Options(options), &rows));
        return TakeRows(rows, read);
    }

    private static T[] TakeRows<T>(CRows* rows, RowsReader<T> read)
    {
        try
        {
            return read(rows);
        }
        finally
        {
            Native.hearth_free(rows);
        }
    }
}
