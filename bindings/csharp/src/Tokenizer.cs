using System.Text.Json;
using Hearth.Interop;

namespace Hearth;

/// <summary>Turns text into tokens and back. Threads may share it.</summary>
public sealed unsafe class Tokenizer : IDisposable
{
    private const uint AddSpecial = 1, ParseSpecial = 2, KeepSpecial = 4;
    private readonly NativeHandle handle;

    /// <summary>The model's tokenizer.</summary>
    public Tokenizer(Model model)
    {
        ArgumentNullException.ThrowIfNull(model);
        using var owner = model.Handle.Share();
        handle = HandleOf(owner, model.Handle.Needs);
    }

    internal Tokenizer(NativeHandle handle) => this.handle = handle;

    /// <summary>Whether there is a chat template.</summary>
    public bool HasTemplate
    {
        get
        {
            using var tokenizer = handle.Share();
            return Native.hearth_tokenizer_has_template(tokenizer);
        }
    }

    /// <summary>Opens only the tokenizer of a path or a hub name, or a tokenizer.json.</summary>
    public static Tokenizer Open(string name, HearthOptions? options = null)
    {
        string path = Hub.PathOf(name, options, tokenizerOnly: true, null, default);
        using var arguments = new Arguments();
        nint tokenizer;
        HearthException.Check(
            Native.hearth_tokenizer_open(arguments.Text(path), arguments.Options(options), &tokenizer));
        return new Tokenizer(Own(tokenizer, options?.Notices));
    }

    /// <summary>The <c>vocabulary_size</c>, the <c>end_tokens</c> and the <c>special_tokens</c>.</summary>
    public JsonElement Describe()
    {
        using var tokenizer = handle.Share();
        byte* json;
        HearthException.Check(Native.hearth_tokenizer_describe(tokenizer, &json));
        return Utf8.TakeJson(json);
    }

    /// <summary>The text's tokens.</summary>
    /// <param name="text">Any text.</param>
    /// <param name="addSpecial">Adds what the model expects around a text, such as BOS.</param>
    /// <param name="parseSpecial">Reads the spelling of a control token as that token.</param>
    public int[] Encode(string text, bool addSpecial = true, bool parseSpecial = true)
    {
        using var tokenizer = handle.Share();
        using var arguments = new Arguments();
        CString utf8 = arguments.String(text);
        uint flags = (addSpecial ? AddSpecial : 0) | (parseSpecial ? ParseSpecial : 0);
        int* tokens;
        nuint count;
        HearthException.Check(Native.hearth_tokenizer_encode(tokenizer, utf8.Data, utf8.Size, flags, &tokens, &count));
        return TakeTokens(tokens, count);
    }

    /// <summary>
    /// A chat's tokens. Unlike rendering and then encoding, this keeps a message from forging a turn.
    /// </summary>
    public int[] EncodeChat(Prompt prompt)
    {
        Prompt.Frozen chat = Prompt.Freeze(prompt);
        if (chat.IsRaw)
            return Encode(chat.Text);
        using var tokenizer = handle.Share();
        using var arguments = new Arguments();
        int* tokens;
        nuint count;
        HearthException.Check(
            Native.hearth_tokenizer_encode_chat(tokenizer, arguments.Text(chat.Text), &tokens, &count));
        return TakeTokens(tokens, count);
    }

    /// <summary>The text that the chat template makes of a chat.</summary>
    public string RenderChat(Prompt prompt)
    {
        Prompt.Frozen chat = Prompt.Freeze(prompt);
        return chat.IsRaw ? chat.Text : Render(chat.Text);
    }

    /// <summary>The tokens' text. With <paramref name="keepSpecial"/>, control tokens are spelt out.</summary>
    public string Decode(ReadOnlySpan<int> tokens, bool keepSpecial = false)
    {
        using var tokenizer = handle.Share();
        byte* text;
        nuint size;
        fixed (int* ids = tokens)
            HearthException.Check(Native.hearth_tokenizer_decode(
                tokenizer, ids, (nuint)tokens.Length, keepSpecial ? KeepSpecial : 0, &text, &size));
        return Utf8.Take(text, size);
    }

    /// <summary>The bytes that one token stands for, which may be part of a character.</summary>
    public byte[] Piece(int token)
    {
        using var tokenizer = handle.Share();
        byte* bytes;
        nuint size;
        HearthException.Check(Native.hearth_tokenizer_piece(tokenizer, token, &bytes, &size));
        return new Span<byte>(bytes, (int)size).ToArray();
    }

    /// <summary>Starts decoding token by token.</summary>
    public TextStream CreateStream(bool keepSpecial = false)
    {
        using var tokenizer = handle.Share();
        nint stream;
        HearthException.Check(Native.hearth_text_stream_create(tokenizer, keepSpecial ? KeepSpecial : 0, &stream));
        return new(new NativeHandle(stream, Native.hearth_text_stream_free, nameof(TextStream), handle.Needs));
    }

    /// <summary>Frees the tokenizer, once no stream needs it.</summary>
    public void Dispose() => handle.Dispose();

    /// <summary>Renders a chat's JSON with this tokenizer's template, or with another.</summary>
    internal string Render(string chat, string? template = null)
    {
        using var tokenizer = handle.Share();
        using var arguments = new Arguments();
        byte* text;
        nuint size;
        HearthException.Check(template == null
            ? Native.hearth_tokenizer_render_chat(tokenizer, arguments.Text(chat), &text, &size)
            : Native.hearth_template_render(arguments.Text(template), arguments.Text(chat), &text, &size));
        return Utf8.Take(text, size);
    }

    internal static NativeHandle HandleOf(nint model, object? needs)
    {
        nint tokenizer;
        HearthException.Check(Native.hearth_model_tokenizer(model, &tokenizer));
        return Own(tokenizer, needs);
    }

    private static NativeHandle Own(nint tokenizer, object? needs) =>
        new(tokenizer, Native.hearth_tokenizer_free, nameof(Tokenizer), needs);

    private static int[] TakeTokens(int* tokens, nuint count)
    {
        try
        {
            return new Span<int>(tokens, checked((int)count)).ToArray();
        }
        finally
        {
            Native.hearth_free(tokens);
        }
    }
}

/// <summary>Turns tokens into whole characters as they come.</summary>
public sealed unsafe class TextStream : IDisposable
{
    private readonly NativeHandle handle;

    internal TextStream(NativeHandle handle) => this.handle = handle;

    /// <summary>The characters that this token completes, which may be none.</summary>
    public string Push(int token)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(token);
        return Send(token);
    }

    /// <summary>Ends the text, and gives what was held back.</summary>
    public string Flush() => Send(-1);

    /// <summary>Frees the stream.</summary>
    public void Dispose() => handle.Dispose();

    private string Send(int token)
    {
        using var stream = handle.Lock();
        byte* text;
        nuint size;
        HearthException.Check(Native.hearth_text_stream_push(stream, token, &text, &size));
        return Utf8.Read(text, size);
    }
}
