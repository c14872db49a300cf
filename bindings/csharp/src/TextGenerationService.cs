using System.Runtime.InteropServices;
using Hearth.Interop;

namespace Hearth;

/// <summary>
/// Answers from a local model, an OpenAI-compatible remote, or whichever can. Make one and share it: it holds the model
/// and the connections, and calls from several threads share the model's steps.
/// </summary>
public sealed unsafe class TextGenerationService : ITextGenerationService, IDisposable
{
    private readonly NativeHandle handle;
    private readonly LocalModel local;

    /// <summary>Checks and copies the settings, and opens neither side.</summary>
    public TextGenerationService(TextGenerationSettings settings)
    {
        ArgumentNullException.ThrowIfNull(settings);
        if (settings.RemoteTimeout <= TimeSpan.Zero)
            throw HearthException.Invalid("RemoteTimeout must be above 0");
        var options = new HearthOptions(settings.Options);
        using var arguments = new Arguments();
        var known = new CServiceSettings
        {
            Route = arguments.Text(settings.Route),
            Options = arguments.Options(options),
            Remote = arguments.Text(settings.Remote),
            RemoteModel = arguments.Text(settings.RemoteModel),
            // The library does not see what .NET has put into the environment.
            RemoteKey = arguments.Text(
                settings.RemoteKey ?? Environment.GetEnvironmentVariable("HEARTH_REMOTE_KEY") ?? ""),
            RemoteTimeout = settings.RemoteTimeout.TotalSeconds,
        };
        nint service;
        HearthException.Check(NativeNet.hearth_service_create(&known, &service));
        LocalModel model = local = new LocalModel(settings.Model ?? "", options);
        handle = new NativeHandle(service, pointer =>
        {
            NativeNet.hearth_service_free(pointer);
            model.Opened?.Dispose();
        }, nameof(TextGenerationService));
        if (settings.Route != "remote" && string.IsNullOrEmpty(settings.Model))
        {
            handle.Dispose();
            throw HearthException.Invalid("the route needs a local model; set Model, or the route \"remote\"");
        }
    }

    /// <inheritdoc/>
    public Task<Answer> GenerateAsync(
        Prompt prompt, HearthOptions? options = null, CancellationToken cancellationToken = default)
    {
        var (frozen, copy) = (Prompt.Freeze(prompt), new HearthOptions(options));
        return Background.Run(() => Ask(frozen, copy, null, cancellationToken), cancellationToken);
    }

    /// <inheritdoc/>
    public IAsyncEnumerable<AnswerUpdate> StreamAsync(
        Prompt prompt, HearthOptions? options = null, CancellationToken cancellationToken = default)
    {
        var (frozen, copy) = (Prompt.Freeze(prompt), new HearthOptions(options));
        return Background.Stream((onUpdate, stop) => Ask(frozen, copy, new Growth(onUpdate), stop), cancellationToken);
    }

    /// <summary>Frees the model and the connections, once the requests that are running have ended.</summary>
    public void Dispose() => handle.Dispose();

    private Answer Ask(Prompt.Frozen prompt, HearthOptions options, Growth? growth, CancellationToken cancellationToken)
    {
        using var service = handle.Share();
        using var request = new Request(local, growth, cancellationToken);
        return request.Ask(service, prompt, options);
    }

    /// <summary>The library would take only a path, so the model is opened here and lent to each request.</summary>
    private sealed class LocalModel(string name, HearthOptions options)
    {
        private readonly SemaphoreSlim opening = new(1);

        public Model? Opened { get; private set; }

        /// <summary>
        /// Gives the library's own error, on which it may turn to the remote. The next call tries again.
        /// </summary>
        public nint Lend(nint* model, CancellationToken cancellationToken)
        {
            opening.Wait(cancellationToken);
            try
            {
                nint error = Opened == null ? Open(cancellationToken) : 0;
                *model = Opened?.Handle.DangerousGetHandle() ?? 0;
                return error;
            }
            finally
            {
                opening.Release();
            }
        }

        private nint Open(CancellationToken cancellationToken)
        {
            using var arguments = new Arguments();
            nint opened = 0;
            nint error = new Hub { OnNotice = options.OnNotice }.TryResolve(name, out string? path, cancellationToken);
            if (error == 0)
                error = Native.hearth_model_open(arguments.Text(path), arguments.Options(options), &opened);
            if (error == 0)
                Opened = new Model(opened, options.Notices);
            return error;
        }
    }

    private sealed class Request(LocalModel local, Growth? growth, CancellationToken cancellationToken) : Callback
    {
        private nint request;

        private string Source => Utf8.Read(NativeNet.hearth_request_source(request));

        public Answer Ask(nint service, Prompt.Frozen prompt, HearthOptions options)
        {
            using var arguments = new Arguments();
            var settings = new CRequestSettings { GetModel = &GetModel, User = User };
            settings.Options = arguments.Options(options);
            if (growth != null)
                settings.OnAnswer = &OnAnswer;
            CString text = arguments.String(prompt.Text);
            nint created;
            HearthException.Check(NativeNet.hearth_request_create(service, &settings, &created));
            request = created;
            try
            {
                using var cancelling = cancellationToken.Register(() => NativeNet.hearth_request_cancel(request));
                Check(
                    prompt.IsRaw
                        ? NativeNet.hearth_request_complete(request, text.Data, text.Size)
                        : NativeNet.hearth_request_chat(request, text.Data),
                    cancellationToken);
                var result = new CResult();
                NativeNet.hearth_request_result(request, &result);
                return new Reader(request, Source).Read(result);
            }
            finally
            {
                NativeNet.hearth_request_free(request);
            }
        }

        private nint Lend(nint* model)
        {
            nint error = 0;
            // Cancelling keeps the library from sending the prompt away for a failure that is not the model's.
            if (Attempt(() => error = local.Lend(model, cancellationToken)) == 0)
                NativeNet.hearth_request_cancel(request);
            return error;
        }

        private byte Show(CAnswer* answer) => Attempt(() => growth!.Show(answer, Source));

        [UnmanagedCallersOnly]
        private static nint GetModel(nint* model, nint user) => From<Request>(user).Lend(model);

        [UnmanagedCallersOnly]
        private static byte OnAnswer(nuint index, CAnswer* answer, nint user) =>
            index == 0 ? From<Request>(user).Show(answer) : (byte)1;
    }

    private sealed class Reader(nint request, string source) : AnswerReader(source)
    {
        protected override CAnswer* At(nuint index) => NativeNet.hearth_request_answer(request, index);

        protected override string Piece(int token)
        {
            byte* bytes;
            nuint size;
            Native.hearth_error_free(NativeNet.hearth_request_piece(request, token, &bytes, &size));
            return Utf8.Read(bytes, size);
        }
    }
}
