using System.Text.Json;
using Hearth.Interop;

namespace Hearth;

/// <summary>A model, which threads may share. What it has made stays usable after it is disposed.</summary>
public sealed unsafe partial class Model : IDisposable
{
    internal Model(nint pointer, object? needs)
    {
        Handle = new NativeHandle(pointer, Native.hearth_model_free, nameof(Model), needs);
        Handle.Weigh(Describe().Member("memory").Member("weights").Integer() ?? 0);
    }

    internal NativeHandle Handle { get; }

    /// <summary>Opens a file or folder, or a hub name such as "owner/repo:Q4_K_M", which is downloaded once.</summary>
    public static Model Open(string name, HearthOptions? options = null) => Open(name, options, null, default);

    /// <summary>Likewise, off the calling thread. Cancelling stops a download, which the next call resumes.</summary>
    public static Task<Model> OpenAsync(
        string name,
        HearthOptions? options = null,
        IProgress<DownloadProgress>? progress = null,
        CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(name);
        var copy = new HearthOptions(options);
        return Background.Run(() => Open(name, copy, progress, cancellationToken), cancellationToken);
    }

    /// <summary>Opens a copy of a one-file model.</summary>
    public static Model FromBytes(ReadOnlySpan<byte> bytes, HearthOptions? options = null)
    {
        byte[] copy = GC.AllocateUninitializedArray<byte>(bytes.Length, pinned: true);
        bytes.CopyTo(copy);
        using var arguments = new Arguments();
        nint model;
        fixed (byte* data = copy)
            HearthException.Check(
                Native.hearth_model_open_memory(data, (nuint)copy.Length, arguments.Options(options), &model));
        return new Model(model, (copy, options?.Notices));
    }

    /// <summary>
    /// What the model is, how much memory it takes and what runs where, as <c>hearth inspect</c> says.
    /// </summary>
    public JsonElement Describe()
    {
        using var model = Handle.Share();
        byte* json;
        HearthException.Check(Native.hearth_model_describe(model, &json));
        return Utf8.TakeJson(json);
    }

    /// <summary>Where the time has gone, in a model opened with <c>profile</c>: as "totals" or a "trace".</summary>
    public JsonElement Profile(string format = "totals")
    {
        using var model = Handle.Share();
        using var arguments = new Arguments();
        byte* json;
        HearthException.Check(Native.hearth_model_profile(model, arguments.Text(format), &json));
        return Utf8.TakeJson(json);
    }

    /// <summary>Answers a prompt. Calls from several threads share the model's steps.</summary>
    public Answer Chat(Prompt prompt, HearthOptions? options = null, CancellationToken cancellationToken = default) =>
        Chat(Prompt.Freeze(prompt), options, null, cancellationToken);

    /// <summary>Answers a prompt, off the calling thread.</summary>
    public Task<Answer> ChatAsync(
        Prompt prompt, HearthOptions? options = null, CancellationToken cancellationToken = default)
    {
        var (frozen, copy) = (Prompt.Freeze(prompt), new HearthOptions(options));
        return Background.Run(() => Chat(frozen, copy, null, cancellationToken), cancellationToken);
    }

    /// <summary>Gives the answer as it grows. Leaving the loop stops the model.</summary>
    public IAsyncEnumerable<AnswerUpdate> StreamAsync(
        Prompt prompt, HearthOptions? options = null, CancellationToken cancellationToken = default)
    {
        var (frozen, copy) = (Prompt.Freeze(prompt), new HearthOptions(options));
        return Background.Stream((onUpdate, stop) => Chat(frozen, copy, new Growth(onUpdate), stop), cancellationToken);
    }

    /// <summary>Frees the model, once nothing that it has made needs it.</summary>
    public void Dispose() => Handle.Dispose();

    internal static Model OpenPath(string path, HearthOptions? options)
    {
        ArgumentNullException.ThrowIfNull(path);
        using var arguments = new Arguments();
        nint model;
        HearthException.Check(Native.hearth_model_open(arguments.Text(path), arguments.Options(options), &model));
        return new Model(model, options?.Notices);
    }

    private static Model Open(
        string name, HearthOptions? options, IProgress<DownloadProgress>? progress, CancellationToken cancellationToken)
    {
        string path = Hub.PathOf(name, options, tokenizerOnly: false, progress, cancellationToken);
        cancellationToken.ThrowIfCancellationRequested();
        return OpenPath(path, options);
    }

    private Answer Chat(
        Prompt.Frozen prompt, HearthOptions? options, Growth? growth, CancellationToken cancellationToken)
    {
        using var generator = new Generator(this, options);
        generator.SetPrompt(prompt);
        generator.Finish(growth, cancellationToken);
        return generator.GetAnswer();
    }
}
