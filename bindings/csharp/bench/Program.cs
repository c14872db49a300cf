// For each line on stdin, streams TOKENS greedy tokens and prints the seconds from the first piece to the end.
using System.Diagnostics;
using System.Globalization;
using Hearth;

if (args.Length != 4 || !int.TryParse(args[1], out int tokens) || !int.TryParse(args[2], out int threads))
{
    Console.Error.WriteLine("usage: Bench MODEL TOKENS THREADS PACK_CACHE");
    return 2;
}
using var model = Model.Open(args[0], new() { Threads = threads, ["pack_cache"] = args[3] });
var options = new HearthOptions { MaxTokens = tokens, Temperature = 0, ["ignore_eos"] = true, ["speculate"] = false };
while (Console.ReadLine() != null)
{
    var clock = new Stopwatch();
    await foreach (AnswerUpdate update in model.StreamAsync(Prompt.Raw("Once upon a time"), options))
    {
        clock.Start();
        if (update.Answer is { } answer && answer.Tokens.Count != tokens)
            throw new InvalidOperationException($"the model gave {answer.Tokens.Count} tokens, not {tokens}");
    }
    Console.WriteLine(clock.Elapsed.TotalSeconds.ToString(CultureInfo.InvariantCulture));
}
return 0;
