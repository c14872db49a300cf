using System.Runtime.InteropServices;
using Hearth.Interop;

namespace Hearth;

/// <summary>One variant of a model.</summary>
/// <param name="Name">The hub name of exactly this variant; null for a local path.</param>
/// <param name="Path">To open.</param>
/// <param name="Format">"gguf", "safetensors", "mlx", "genai", "onnx" or "other"; null for a local path.</param>
/// <param name="Bytes">Of its files; 0 for a local path.</param>
public sealed record HubModel(string? Name, string Path, string? Format, long Bytes);

/// <summary>How far a download is.</summary>
/// <param name="Name">Of the model.</param>
/// <param name="Done">Bytes, over all its files.</param>
/// <param name="Total">0 until it is known.</param>
public readonly record struct DownloadProgress(string Name, long Done, long Total);

/// <summary>The Hugging Face hub, its standard cache, and Ollama's store. Threads may share it.</summary>
public sealed unsafe class Hub
{
    private const uint NoDownload = 1, Update = 2, TokenizerOnly = 4;

    /// <summary>A folder; else HF_HUB_CACHE, or "hub" in HF_HOME.</summary>
    public string? Cache { get; init; }

    /// <summary>Else HF_ENDPOINT, or the public hub.</summary>
    public string? Endpoint { get; init; }

    /// <summary>"" for none; else HF_TOKEN, or the one saved at login.</summary>
    public string? Token { get; init; }

    /// <summary>Never use the network, as under HF_HUB_OFFLINE.</summary>
    public bool Offline { get; init; }

    /// <summary>Hears of what is worth telling, such as which variant was chosen.</summary>
    public Action<string>? OnNotice { get; init; }

    /// <summary>Finds a model, and downloads it unless it is in the cache.</summary>
    /// <param name="name">"owner/repo[@revision][:choice]", "ollama:name[:tag]" or a path.</param>
    /// <param name="update">Asks the hub for a newer revision even so.</param>
    /// <param name="progress">Hears of a download several times a second.</param>
    /// <param name="cancellationToken">Stops the download, which the next call resumes.</param>
    public Task<HubModel> ResolveAsync(
        string name,
        bool update = false,
        IProgress<DownloadProgress>? progress = null,
        CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(name);
        return Background.Run(() => Resolve(name, update ? Update : 0, progress, cancellationToken), cancellationToken);
    }

    /// <summary>Each variant that is whole in the cache, and then Ollama's models.</summary>
    public IReadOnlyList<HubModel> List()
    {
        using var call = new Call(this, null, default);
        return call.List();
    }

    /// <summary>Deletes one variant from the cache, and tells the bytes freed. It takes a hub name only.</summary>
    public HubModel Remove(string name)
    {
        ArgumentNullException.ThrowIfNull(name);
        using var call = new Call(this, null, default);
        return call.Remove(name);
    }

    /// <summary>A path that exists needs no network library.</summary>
    internal static string PathOf(
        string name,
        HearthOptions? options,
        bool tokenizerOnly,
        IProgress<DownloadProgress>? progress,
        CancellationToken cancellationToken)
    {
        ArgumentNullException.ThrowIfNull(name);
        var hub = new Hub { OnNotice = options?.OnNotice };
        uint flags = tokenizerOnly ? TokenizerOnly : 0;
        return Path.Exists(name) ? name : hub.Resolve(name, flags, progress, cancellationToken).Path;
    }

    /// <summary>Gives the library's own error, for a callback to return.</summary>
    internal nint TryResolve(string name, out string? path, CancellationToken cancellationToken)
    {
        using var call = new Call(this, null, cancellationToken);
        nint error = call.TryResolve(name, 0, out HubModel? model);
        path = model?.Path;
        return error;
    }

    private HubModel Resolve(
        string name, uint flags, IProgress<DownloadProgress>? progress, CancellationToken cancellationToken)
    {
        using var call = new Call(this, progress, cancellationToken);
        return call.Resolve(name, flags);
    }

    private sealed class Call(Hub hub, IProgress<DownloadProgress>? progress, CancellationToken cancellationToken)
        : Callback
    {
        private readonly Notices? notices = hub.OnNotice == null ? null : new Notices(hub.OnNotice);
        private readonly List<HubModel> listed = [];

        public HubModel Resolve(string name, uint flags)
        {
            Check(TryResolve(name, flags, out HubModel? model), cancellationToken);
            return model!;
        }

        public nint TryResolve(string name, uint flags, out HubModel? model)
        {
            using var arguments = new Arguments();
            CHubModel* found;
            nint error = NativeNet.hearth_hub_resolve(
                arguments.Text(name), flags | (hub.Offline ? NoDownload : 0), Settings(arguments), &found);
            model = error == 0 ? Take(found) : null;
            return error;
        }

        public List<HubModel> List()
        {
            using var arguments = new Arguments();
            Check(NativeNet.hearth_hub_list(Settings(arguments), &OnModel, User), default);
            return listed;
        }

        public HubModel Remove(string name)
        {
            using var arguments = new Arguments();
            CHubModel* removed;
            Check(NativeNet.hearth_hub_remove(arguments.Text(name), Settings(arguments), &removed), default);
            return Take(removed);
        }

        private CHubSettings* Settings(Arguments arguments) => arguments.Copy<CHubSettings>(
        [
            new CHubSettings
            {
                Cache = arguments.Text(hub.Cache),
                Endpoint = arguments.Text(hub.Endpoint),
                Token = arguments.Text(hub.Token),
                OnProgress = &OnProgress,
                OnNotice = &OnNotice,
                User = User,
            },
        ]);

        private byte Report(CProgress* state) => cancellationToken.IsCancellationRequested
            ? (byte)0
            : Attempt(() => progress?.Report(new(Utf8.Read(state->Name), (long)state->Done, (long)state->Total)));

        [UnmanagedCallersOnly]
        private static byte OnProgress(CProgress* state, nint user) => From<Call>(user).Report(state);

        [UnmanagedCallersOnly]
        private static void OnNotice(byte* message, nint user) => From<Call>(user).notices?.Tell(Utf8.Read(message));

        [UnmanagedCallersOnly]
        private static byte OnModel(CHubModel* model, nint user) =>
            From<Call>(user).Attempt(() => From<Call>(user).listed.Add(Read(model)));

        private static HubModel Read(CHubModel* model) =>
            new(Utf8.ReadOrNull(model->Name), Utf8.Read(model->Path), Utf8.ReadOrNull(model->Format),
                (long)model->Bytes);

        private static HubModel Take(CHubModel* model)
        {
            HubModel copy = Read(model);
            Native.hearth_free(model);
            return copy;
        }
    }
}
