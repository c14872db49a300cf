using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using Hearth;
using static Expect;

static class Lifetimes
{
    /// <summary>
    /// In every order, each of five objects is disposed or left to the collector, and the others go on working.
    /// </summary>
    public static object AnyOrder(string path)
    {
        byte[] bytes = File.ReadAllBytes(path);
        var orders = Orders([0, 1, 2, 3, 4]).ToList();
        foreach (bool disposes in new[] { true, false })
            foreach (int[] order in orders)
            {
                Part?[] parts = Make(() => Model.FromBytes(bytes, Chats.OneThread));
                foreach (int index in order)
                {
                    Drop(parts, index, disposes);
                    Collect();
                    UseAll(parts);
                }
            }
        return orders.Count;
    }

    public static async Task DisposeDuringACall(string path)
    {
        var model = Model.Open(path, Chats.OneThread);
        var generator = new Generator(model);
        generator.SetPrompt(Prompt.Raw("X"));
        using var started = new ManualResetEventSlim();
        Task stepping = Task.Run(() =>
        {
            for (; ; started.Set())
                generator.Next();
        });
        started.Wait();
        string text = "";
        await foreach (var piece in model.StreamAsync(Prompt.Raw("X"), new() { MaxTokens = 300 }))
        {
            model.Dispose();
            generator.Dispose();
            text += piece;
        }
        Same(300, text.Length);
        await ThrowsAsync<ObjectDisposedException>(() => stepping, "Generator");
    }

    /// <summary>
    /// What the process holds between stretches of rounds, which "dispose", "collect" or "keep" it all.
    /// </summary>
    public static object Leaks(string path, string ending, int stretches, int rounds)
    {
        List<Part?[]> kept = [];
        Dictionary<string, long> After(int count)
        {
            for (int i = 0; i < count; i++)
                Round(path, ending == "dispose", ending == "keep" ? kept : []);
            for (int i = 0; i < 3; i++)
                Collect();
            return Measure();
        }
        After(10);
        return Enumerable.Repeat(rounds, stretches).Prepend(10).Select(After).ToList();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Round(string path, bool disposes, List<Part?[]> kept)
    {
        // The listener refers to the model that it listens to.
        Model? model = null;
        Part?[] parts =
            Make(() => model = Model.Open(path, new() { Threads = 2, OnNotice = _ => GC.KeepAlive(model) }));
        UseAll(parts);
        try
        {
            model!.Chat([]);
        }
        catch (HearthException)
        {
        }
        var service = new TextGenerationService(new() { Model = path, Options = Chats.OneThread });
        Same("hi", string.Concat(service.StreamAsync("?").ToBlockingEnumerable()));
        var context = new ArrayContext(Chats.OneThread);
        LazyArray array = context.Create([1f, 2]), sum = array.Reduce(Reduction.Sum);
        Same(new[] { 3 }, sum.ToArray<float>());
        kept.Add(parts);
        if (disposes)
            foreach (IDisposable owner in parts.Select(part => part!.Owner).Concat([service, context, array, sum]))
                owner.Dispose();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static Part?[] Make(Func<Model> open)
    {
        static Part Of<T>(T owner, Action<T> use) where T : IDisposable => new(owner, () => use(owner));
        Model model = open();
        var tokenizer = new Tokenizer(model);
        return
        [
            Of(model, model => Same("hi", model.Chat("?").Text)),
            Of(tokenizer, tokenizer => Same("hi", tokenizer.Decode(tokenizer.Encode("hi")))),
            Of(tokenizer.CreateStream(), stream => Same("A", stream.Push(3 + 'A') + stream.Flush())),
            Of(new Generator(model), generator =>
            {
                generator.SetPrompt("?");
                generator.Next();
                Same("h", generator.Text);
            }),
            Of(new Session(model), session =>
                Same(new[] { 1, 1, 384 }, session.Run([new("input_ids", Tensor.Create([5L], 1, 1))])["logits"].Shape)),
        ];
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Drop(Part?[] parts, int index, bool disposes)
    {
        if (disposes)
        {
            parts[index]!.Owner.Dispose();
            parts[index]!.Owner.Dispose();
            Throws<ObjectDisposedException>(parts[index]!.Use);
        }
        parts[index] = null;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void UseAll(Part?[] parts) => Array.ForEach(parts, part => part?.Use());

    static IEnumerable<int[]> Orders(int[] items) => items is []
        ? [[]]
        : items.SelectMany(first => Orders([.. items.Except([first])]).Select(rest => (int[])[first, .. rest]));

    static void Collect()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }

    static Dictionary<string, long> Measure()
    {
        MallocInfo heap = mallinfo2();
        return new()
        {
            ["native"] = heap.InUse + heap.Mapped,
            ["managed"] = GC.GetTotalMemory(forceFullCollection: true),
            ["files"] = Directory.GetFileSystemEntries("/proc/self/fd").Length,
            ["threads"] = Directory.GetDirectories("/proc/self/task").Length,
            ["mappings"] = File.ReadAllLines("/proc/self/maps").Length,
        };
    }

    [DllImport("libc.so.6")]
    static extern MallocInfo mallinfo2();

    sealed record Part(IDisposable Owner, Action Use);

    [StructLayout(LayoutKind.Explicit, Size = 80)]
    struct MallocInfo
    {
        [FieldOffset(32)] public long Mapped;
        [FieldOffset(56)] public long InUse;
    }
}
