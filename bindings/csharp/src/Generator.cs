using System.Text;
using Hearth.Interop;

namespace Hearth;

/// <summary>
/// The loop by hand. A generator holds a sequence: a prompt, then the answer so far. Changing the sequence makes all of
/// it the prompt of a new answer, and the model runs only on tokens that it has not seen.
/// </summary>
public sealed unsafe class Generator : IDisposable
{
    private readonly NativeHandle handle;
    private readonly Tokenizer? tokenizer;
    private readonly HearthException? noTokenizer;

    /// <summary>An empty sequence, which is continued as the call options say.</summary>
    public Generator(Model model, HearthOptions? options = null)
    {
        ArgumentNullException.ThrowIfNull(model);
        using var owner = model.Handle.Share();
        using var arguments = new Arguments();
        nint generator;
        HearthException.Check(Native.hearth_generator_create(owner, arguments.Options(options), &generator));
        var needs = (model.Handle.Needs, options?.Notices);
        handle = new NativeHandle(generator, Native.hearth_generator_free, nameof(Generator), needs);
        try
        {
            tokenizer = new Tokenizer(Tokenizer.HandleOf(owner, model.Handle.Needs));
        }
        catch (HearthException error)
        {
            noTokenizer = error; // tokens need none
        }
    }

    private delegate nint Step(nint generator);

    /// <summary>Whether the answer has ended.</summary>
    public bool IsDone
    {
        get
        {
            using var generator = handle.Lock();
            return Native.hearth_generator_is_done(generator);
        }
    }

    /// <summary>What the last <see cref="Next"/> added to the answer's text: whole characters, or none.</summary>
    public string Text
    {
        get
        {
            using var generator = handle.Lock();
            nuint size;
            byte* text = Native.hearth_generator_text(generator, &size);
            return Utf8.Read(text, size);
        }
    }

    /// <summary>Replaces the sequence with a prompt's tokens, and keeps the work done on their common start.</summary>
    public void SetPrompt(Prompt prompt) => SetPrompt(Prompt.Freeze(prompt));

    /// <summary>Adds tokens to the sequence.</summary>
    public void Append(ReadOnlySpan<int> tokens)
    {
        using var generator = handle.Lock();
        fixed (int* ids = tokens)
            HearthException.Check(Native.hearth_generator_append(generator, ids, (nuint)tokens.Length));
    }

    /// <summary>Keeps the first <paramref name="length"/> tokens.</summary>
    public void Rewind(int length)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(length);
        using var generator = handle.Lock();
        HearthException.Check(Native.hearth_generator_rewind(generator, (nuint)length));
    }

    /// <summary>
    /// Chooses a token and adds it to the sequence. It gives null for an end token, which is not added, and in a beam
    /// search. After a cancellation the answer may be resumed.
    /// </summary>
    public int? Next(CancellationToken cancellationToken = default)
    {
        using var lease = handle.Lock();
        int token;
        int* chosen = &token;
        Run(lease, generator => Native.hearth_generator_next(generator, chosen), cancellationToken);
        return token < 0 ? null : token;
    }

    /// <summary>A copy of the prompt and the answer. With <c>num_return_sequences</c> there are several.</summary>
    public int[] GetSequence(int index = 0)
    {
        using var generator = handle.Lock();
        nuint count;
        int* tokens = Native.hearth_generator_sequence(generator, (nuint)index, &count);
        return tokens == null
            ? throw new ArgumentOutOfRangeException(nameof(index), index, "there is no such sequence")
            : new Span<int>(tokens, (int)count).ToArray();
    }

    /// <summary>A copy of the model's scores for the next token, before any penalty.</summary>
    public float[] GetLogits(CancellationToken cancellationToken = default)
    {
        using var generator = handle.Lock();
        return ComputeLogits(generator, cancellationToken).ToArray();
    }

    /// <summary>Replaces them for the next choice.</summary>
    public void SetLogits(ReadOnlySpan<float> logits)
    {
        using var lease = handle.Lock();
        fixed (float* pinned = logits)
        {
            float* values = pinned;
            nuint count = (nuint)logits.Length;
            Run(lease, generator => Native.hearth_generator_set_logits(generator, values, count), default);
        }
    }

    /// <summary>The answer so far.</summary>
    public Answer GetAnswer()
    {
        using var generator = handle.Lock();
        var result = new CResult();
        Native.hearth_generator_result(generator, &result);
        return new Reader(generator, tokenizer).Read(result);
    }

    /// <summary>Frees the generator.</summary>
    public void Dispose()
    {
        handle.Dispose();
        tokenizer?.Dispose();
    }

    internal void SetPrompt(Prompt.Frozen prompt)
    {
        using var generator = handle.Lock();
        using var arguments = new Arguments();
        if (!prompt.IsRaw)
        {
            HearthException.Check(Native.hearth_generator_set_chat(generator, arguments.Text(prompt.Text)));
            return;
        }
        int[] tokens = (tokenizer ?? throw noTokenizer!).Encode(prompt.Text);
        Rewind(0);
        Append(tokens);
    }

    /// <summary>Generates to the end.</summary>
    internal void Finish(Growth? growth, CancellationToken cancellationToken)
    {
        using var lease = handle.Lock();
        while (!Native.hearth_generator_is_done(lease))
        {
            Run(lease, static generator => Native.hearth_generator_next(generator, null), cancellationToken);
            growth?.Show(Native.hearth_generator_answer(lease, 0), "local");
        }
    }

    /// <summary>Runs the model on what it has not seen.</summary>
    internal void Compute(CancellationToken cancellationToken)
    {
        using var generator = handle.Lock();
        ComputeLogits(generator, cancellationToken);
    }

    internal int? EndToken(int index = 0)
    {
        using var generator = handle.Lock();
        CAnswer* answer = Native.hearth_generator_answer(generator, (nuint)index);
        return answer != null && answer->EndToken >= 0 ? answer->EndToken : null;
    }

    private static Span<float> ComputeLogits(nint locked, CancellationToken cancellationToken)
    {
        float* logits;
        nuint count;
        float** logitsOut = &logits;
        nuint* countOut = &count;
        Run(locked, generator => Native.hearth_generator_logits(generator, logitsOut, countOut), cancellationToken);
        return new Span<float>(logits, (int)count);
    }

    private static void Run(nint generator, Step step, CancellationToken cancellationToken)
    {
        cancellationToken.ThrowIfCancellationRequested();
        using var cancelling = cancellationToken.UnsafeRegister(
            static state => Native.hearth_generator_cancel((nint)state!), generator);
        nint error = step(generator);
        // A cancellation that came too late for an earlier call strikes this one, and is then spent.
        if (error != 0 && Native.hearth_error_status(error) == HearthStatus.Cancelled
            && !cancellationToken.IsCancellationRequested)
        {
            Native.hearth_error_free(error);
            error = step(generator);
        }
        HearthException.Check(error, cancellationToken);
    }

    private sealed class Reader(nint generator, Tokenizer? tokenizer) : AnswerReader("local")
    {
        protected override CAnswer* At(nuint index) => Native.hearth_generator_answer(generator, index);

        // A model may have more logits than its tokenizer has tokens.
        protected override string Piece(int token)
        {
            try
            {
                return Encoding.UTF8.GetString(tokenizer?.Piece(token) ?? []);
            }
            catch (HearthException)
            {
                return "";
            }
        }
    }
}
