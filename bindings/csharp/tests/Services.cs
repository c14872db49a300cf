using Hearth;
using static Expect;

static class Services
{
    /// <summary>Asks one service from many threads, in both ways.</summary>
    public static async Task<object> Ask(string settings, int count)
    {
        using var service = new TextGenerationService(TextGenerationSettings.FromJson(settings));
        return await Task.WhenAll(Enumerable.Range(0, count).Select(async i =>
        {
            try
            {
                if (i % 2 == 0)
                    return await service.GenerateAsync("Where?") is var whole ? $"{whole.Source} {whole}" : "";
                var updates = await service.StreamAsync("Where?").ToListAsync();
                return $"{updates.Select(update => update.Source).Distinct().Single()} {string.Concat(updates)}";
            }
            catch (HearthException error)
            {
                return $"{error.Status}";
            }
        }));
    }

    /// <summary>The service goes on without end, or falls silent, after its first piece.</summary>
    public static async Task Cancel(string settings)
    {
        var service = new TextGenerationService(TextGenerationSettings.FromJson(settings));
        await foreach (var _ in service.StreamAsync(Prompt.Raw("X")))
            break;
        using var soon = new CancellationTokenSource(100);
        await ThrowsAsync<OperationCanceledException>(() => service.GenerateAsync(Prompt.Raw("X"), soon.Token));
        using var stop = new CancellationTokenSource();
        await ThrowsAsync<OperationCanceledException>(async () =>
        {
            await foreach (var _ in service.StreamAsync(Prompt.Raw("X"), stop.Token))
            {
                service.Dispose();
                await ThrowsAsync<ObjectDisposedException>(() => service.GenerateAsync("a"));
                stop.Cancel();
            }
        });
    }

    public static async Task CutShort(string settings)
    {
        using var service = new TextGenerationService(TextGenerationSettings.FromJson(settings));
        string text = "";
        var error = await ThrowsAsync<HearthException>(async () =>
        {
            await foreach (var update in service.StreamAsync("Where?"))
                text += update;
        });
        Same(new object[] { "far", HearthStatus.Network }, new object[] { text, error.Status });
    }

    public static void Settings()
    {
        // As IConfiguration lists a section: parents without a value, and in no particular order.
        var settings = TextGenerationSettings.FromConfiguration(new Dictionary<string, string?>
        {
            ["ROUTE"] = "RemoteFirst",
            ["RemoteTimeout"] = "00:01:30",
            ["Options"] = null,
            ["Options:stop"] = null,
            ["Options:stop:1"] = "b",
            ["Options:stop:0"] = "a",
            ["Options:MaxTokens"] = "7",
            ["Options:do_sample"] = "True",
            ["Options:temperature"] = "0.5",
            ["Options:logit_bias:42"] = "-1",
        });
        HearthOptions options = settings.Options;
        Same(new object[] { "remote-first", 90, new[] { "a", "b" }, 7, 0.5, new[] { "42=-1" } }, new[]
        {
            settings.Route, settings.RemoteTimeout.TotalSeconds, options.Stop, options.MaxTokens, options.Temperature,
            options["logit_bias"],
        });
        settings = TextGenerationSettings.FromJson("\uFEFF{\"remote_timeout\": 1.5, /* a note */}");
        Same(1.5, settings.RemoteTimeout.TotalSeconds);
        (string Json, string Words)[] refusals =
        [
            ("""{"Rout": "local"}""", "unknown setting \"Rout\""),
            ("""{"Route": "cloud", "Model": "m"}""", "local-first"),
            ("""{"Route": true}""", "must be a text"),
            ("""{"Route": "remote"}""", "remote"),
            ("""{"RemoteTimeout": "soon"}""", "seconds"),
            ("""{"Options": {"max_token": 1}}""", "max_tokens"),
            ("{}", "set Model"),
            ("[]", "object"),
        ];
        foreach (var (json, words) in refusals)
            Throws<HearthException>(() => _ = new TextGenerationService(TextGenerationSettings.FromJson(json)), words);
    }

    public static async Task Download(string cache, string endpoint)
    {
        var hub = new Hub { Cache = cache, Endpoint = endpoint, Token = "" };
        await ThrowsAsync<HearthException>(
            () => new Hub { Cache = cache, Endpoint = endpoint, Offline = true }.ResolveAsync("a/b"));
        await ThrowsAsync<FormatException>(
            () => hub.ResolveAsync("a/b", progress: new Listener(() => throw new FormatException())));
        using var stop = new CancellationTokenSource();
        await ThrowsAsync<OperationCanceledException>(
            () => hub.ResolveAsync("a/b", false, new Listener(stop.Cancel), stop.Token));

        HubModel found = await hub.ResolveAsync("a/b");
        using (var model = await Model.OpenAsync("a/b", Chats.OneThread))
            Same("hi", model.Chat("?").Text);
        using (var tokenizer = Tokenizer.Open("a/b"))
            Same(true, tokenizer.HasTemplate);
        using (var service = new TextGenerationService(new() { Model = "a/b", Options = Chats.OneThread }))
            Same("hi", (await service.GenerateAsync("?")).Text);
        Same(new[] { found }, hub.List());
        Same(File.ReadAllBytes(found.Path).Length, hub.Remove(found.Name!).Bytes);
        Same(0, hub.List().Count);
    }

    sealed class Listener(Action hear) : IProgress<DownloadProgress>
    {
        public void Report(DownloadProgress value) => hear();
    }
}
