using Hearth;
using static Expect;

static class Chats
{
    public static HearthOptions OneThread => new() { Threads = 1 };

    public static async Task<object> Ask(string path, string prompt, string options)
    {
        using var model = Model.Open(path, OneThread);
        Answer answer = model.Chat(prompt, HearthOptions.FromJson(options));
        var updates = await model.StreamAsync(prompt, HearthOptions.FromJson(options)).ToListAsync();
        Same(answer.Text, string.Concat(updates));
        Same(answer.Tokens, updates[^1].Answer!.Tokens);
        Same(1, updates.Count(update => update.Answer != null));
        return answer;
    }

    public static async Task ToolsAndCharacters(string path)
    {
        using var model = Model.Open(path, new() { Threads = 1, MaxTokens = 32, ["num_beams"] = 1 });
        var plain = new HearthOptions { ["repetition_penalty"] = 1, ["no_repeat_ngram_size"] = 0 };
        var pieces = await model.StreamAsync("2", plain).ToListAsync();
        Same(new[] { "Caf", "é", " au", " lait", "!!", "" }, pieces.Select(piece => piece.Text));

        Prompt chat = "1";
        chat.Tools.Add(new("add", "Adds", """{"type": "object", "properties": {"a": {"type": "integer"}}}"""));
        var updates = await model.StreamAsync(chat, plain).ToListAsync();
        Answer answer = updates[^1].Answer!;
        Same("Hm so|Wait here|tool_calls", $"{answer.Reasoning}|{answer.Text}|{answer.FinishReason}");
        Same(answer.Reasoning, string.Concat(updates.Select(update => update.Reasoning)));
        var calls = answer.ToolCalls.Select(call => $"{call.Name} {call.Arguments.Replace(" ", "")}");
        Same(new[] { "add {\"a\":1}", "add {\"a\":2}" }, calls);

        chat.Add(Message.Assistant(answer));
        chat.Add(Message.Tool(answer.ToolCalls[0], "2"));
        Same("Café au lait!!", model.Chat(chat, plain).Text);
        chat.Extra["show"] = true;
        Throws<HearthException>(() => model.Chat(chat), $"\"tool_call_id\": \"{answer.ToolCalls[0].Id}\"");
    }

    public static async Task Cancel(string path)
    {
        using var model = Model.Open(path, OneThread);
        Prompt endless = Prompt.Raw("X");
        await foreach (var _ in model.StreamAsync(endless))
            break;
        foreach (bool byEnumerator in new[] { false, true })
        {
            using var stop = new CancellationTokenSource();
            var stream = model.StreamAsync(endless, null, byEnumerator ? default : stop.Token);
            var error = await ThrowsAsync<OperationCanceledException>(async () =>
            {
                await foreach (var _ in stream.WithCancellation(byEnumerator ? stop.Token : default))
                    stop.Cancel();
            });
            Same(true, error.CancellationToken == stop.Token);
        }
        using var soon = new CancellationTokenSource(50);
        Task<Answer> running = model.ChatAsync(endless, null, soon.Token);
        await ThrowsAsync<OperationCanceledException>(() => running);
        Same(true, running.IsCanceled);

        // A cancellation, whenever it lands, neither loses a token nor fails a later call.
        using var generator = new Generator(model);
        generator.SetPrompt(endless);
        for (int made = 0; made < 600;)
        {
            var racing = new CancellationTokenSource();
            _ = Task.Run(racing.Cancel);
            try
            {
                generator.Next(racing.Token);
                made++;
            }
            catch (OperationCanceledException)
            {
            }
            generator.Next();
            made++;
        }
        Same(true, generator.GetAnswer().Text.StartsWith(string.Concat(Enumerable.Repeat("YZX", 200))));
        Same("hi", model.Chat("?").Text);
    }

    /// <summary>A reader may block on the stream from wherever an await has resumed it.</summary>
    public static async Task MixedWaiting(string path)
    {
        using var model = Model.Open(path, OneThread);
        await using var pieces = model.StreamAsync(Prompt.Raw("X"), new() { MaxTokens = 900 }).GetAsyncEnumerator();
        string text = "";
        for (int i = 0; i % 3 == 0 ? await pieces.MoveNextAsync() : pieces.MoveNextAsync().AsTask().Result; i++)
            text += pieces.Current;
        Same(string.Concat(Enumerable.Repeat("YZX", 300)), text);
    }

    public static object ByHand(string path, string text)
    {
        using var model = Model.Open(path, OneThread);
        using var tokenizer = new Tokenizer(model);
        using var generator = new Generator(model, new() { MaxTokens = 4 });
        int[] prompt = tokenizer.Encode(text);
        using var stream = tokenizer.CreateStream(keepSpecial: true);
        Same(text, string.Concat(prompt.Select(stream.Push)) + stream.Flush());
        Same(text, tokenizer.Decode(prompt, keepSpecial: true));
        Same(tokenizer.Encode(tokenizer.RenderChat("Hi")), tokenizer.EncodeChat("Hi"));

        generator.Append(prompt);
        float[] logits = generator.GetLogits();
        int? first = generator.Next();
        Same(Array.IndexOf(logits, logits.Max()), first);
        generator.Rewind(prompt.Length);
        logits[42] = 1000;
        generator.SetLogits(logits);
        string answer = "";
        for (; !generator.IsDone; answer += generator.Text)
            generator.Next();
        Same(prompt.Append(42), generator.GetSequence()[..^3]);
        Same(new[] { answer, "length" }, new[] { generator.GetAnswer().Text, generator.GetAnswer().FinishReason });
        return new { prompt, first };
    }

    public static async Task BadInput(string path, string damaged)
    {
        Throws<HearthException>(() => _ = new HearthOptions { ["top_kk"] = 1 }, "did you mean \"top_k\"");
        Throws<HearthException>(() => _ = new HearthOptions { TopP = 1.5 }, "0 to 1");
        Throws<HearthException>(() => _ = new HearthOptions { ["regex"] = new[] { "a", "b" } }, "regex cannot take");
        Throws<HearthException>(() => HearthOptions.FromJson("{"), "must be JSON");
        Throws<ArgumentException>(() => Model.Open(path + "\0"), "NUL");
        Same(HearthStatus.NotFound, Throws<HearthException>(() => Model.Open(path + ".gone")).Status);
        Same(HearthStatus.Damaged, Throws<HearthException>(() => Model.Open(damaged)).Status);
        Throws<HearthException>(() => Model.FromBytes([]));

        var options = new HearthOptions
        {
            Threads = 1, Provider = "ort:qnn", Quantize = "Q8_0", MaxTokens = 2,
            Temperature = 0.5, TopK = 1, TopP = 0.25, Seed = ulong.MaxValue, Stop = [], JsonSchema = null,
            ["logit_bias"] = new Dictionary<int, double> { [5] = -0.5 },
        };
        Same(new object?[] { 0.5, "0.25", ulong.MaxValue, new[] { "5=-0.5" } },
            new[] { options.Temperature, options["top_p"], options.Seed, options["logit_bias"] });
        List<string> notices = [];
        options.OnNotice = notice =>
        {
            notices.Add(notice);
            throw new InvalidOperationException("must not cross the library");
        };
        using var model = Model.Open(path, options);
        Same(true, notices.Single().Contains("ort:qnn"));
        Throws<ArgumentNullException>(() => model.Chat((string)null!));
        Throws<HearthException>(() => model.Chat([]), "message");
        Throws<ArgumentNullException>(() => model.Chat([null!]));
        await ThrowsAsync<HearthException>(
            () => model.StreamAsync("a", new() { ["regex"] = "(" }).ToListAsync(), "never closed");
        using var generator = new Generator(model);
        Throws<HearthException>(() => generator.Append([1 << 20]), "vocabulary");
        Throws<HearthException>(() => generator.Next());
        Throws<HearthException>(() => generator.SetLogits([1]), "logits");
        Throws<ArgumentOutOfRangeException>(() => generator.GetSequence(-1));
        Throws<HearthException>(() => Tensor.Create([1f, 2], 3), "shape");
        Throws<HearthException>(() => Tensor.Create([1m]), "Decimal");
        Throws<HearthException>(() => model.ClassifyImage([1, 2, 3], 2, 2), "no image");
        Same("hi", model.Chat("a\0b \ud800 😀").Text);
    }
}
