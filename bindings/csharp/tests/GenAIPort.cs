using System.Text.Json;
using Hearth.GenAI;
using static Expect;

static class GenAIPort
{
    /// <summary>Plays scripts of steps, and gives the generator's state after each.</summary>
    public static object Play(string folder, Script[] scripts)
    {
        using var model = Open(folder);
        using var tokenizer = new Tokenizer(model);
        return Array.ConvertAll(scripts, script =>
        {
            using var search = new GeneratorParams(model);
            foreach (var (name, value) in script.search)
                if (value.ValueKind == JsonValueKind.Number)
                    search.SetSearchOption(name, value.GetDouble());
                else
                    search.SetSearchOption(name, value.GetBoolean());
            using var generator = new Generator(model, search);
            int rows = (int)search.GetSearchNumber("batch_size");
            return Array.ConvertAll(script.steps, step =>
            {
                List<int[]> chosen = [];
                if (step.ValueKind == JsonValueKind.Array)
                    generator.AppendTokenSequences(tokenizer.EncodeBatch(step.Deserialize<string[]>()!));
                else if (step.ValueKind == JsonValueKind.Number)
                    generator.RewindTo(step.GetUInt64());
                else
                    for (; !generator.IsDone(); chosen.Add(generator.GetNextTokens().ToArray()))
                        generator.GenerateNextToken();
                int[][] sequences =
                    [.. Enumerable.Range(0, rows).Select(i => generator.GetSequence((ulong)i).ToArray())];
                return new { chosen, sequences, count = generator.TokenCount(), text = tokenizer.Decode(sequences[0]) };
            });
        });
    }

    public static object Facts(string folder, string messages, string template, string[] numbers)
    {
        using var model = Open(folder);
        using var tokenizer = new Tokenizer(model);
        using var search = new GeneratorParams(model);
        string prompt = tokenizer.ApplyChatTemplate(null, messages, null, true);
        int[] tokens = tokenizer.Encode(prompt)[0].ToArray();
        string hidden = tokenizer.Decode(tokens);
        tokenizer.UpdateOptions(new() { ["skip_special_tokens"] = "false" });
        return new object[]
        {
            model.GetModelType(), tokenizer.GetBosTokenId(), tokenizer.GetEosTokenIds().ToArray(),
            tokenizer.GetPadTokenId(), prompt, tokens, hidden, tokenizer.Decode(tokens),
            tokenizer.ApplyChatTemplate(template, messages, "", false),
            Array.ConvertAll(numbers, search.GetSearchNumber),
        };
    }

    public static object Guided(string folder, string type, string data, string overlay)
    {
        using var config = new Config(folder);
        config.ClearProviders();
        config.AppendProvider("QNN");
        config.SetProviderOption("QNN", "backend_path", "a, b;c");
        config.Overlay(overlay);
        using var model = new Model(config);
        using var tokenizer = new Tokenizer(model);
        using var search = new GeneratorParams(model);
        search.SetGuidance(type, data);
        using var generator = new Generator(model, search);
        generator.AppendTokens(tokenizer.Encode("Say:")[0]);
        int start = (int)generator.TokenCount();
        while (!generator.IsDone())
            generator.GenerateNextToken();
        return Enumerable.Range(0, (int)search.GetSearchNumber("num_return_sequences"))
            .Select(i => tokenizer.Decode(generator.GetSequence((ulong)i)[start..])).ToArray();
    }

    public static void Refusals(string folder)
    {
        static void Refused(Action call, string words) => Throws<OnnxRuntimeGenAIException>(call, words);
        Refused(() => _ = new Model("no/model"), "no model at");
        Refused(() => new Config(folder).Overlay("""{"model": {"vocab_size": 1}}"""), "model.vocab_size");
        Refused(() => new Config(folder).SetProviderOption("cuda", "device_id", "1"), "CUDA_VISIBLE_DEVICES");
        using var model = Open(folder);
        using var search = new GeneratorParams(model);
        Refused(() => search.SetSearchOption("max_new_tokens", 1), "max_length");
        Refused(() => search.SetGuidance("lark_grammar", ""), "json_schema or regex");
        search.SetSearchOption("max_length", 1e9);
        Refused(() => _ = new Generator(model, search), "context length");
        search.SetSearchOption("max_length", 3);
        using var generator = new Generator(model, search);
        Refused(generator.GenerateNextToken, "");
        Refused(() => generator.AppendTokens([5, 6, 7, 8]), "max_length");
        Refused(() => generator.AppendTokens([1 << 20]), "vocabulary");
        generator.AppendTokens([5, 6]);
        generator.SetRuntimeOption("terminate_session", "1");
        Refused(generator.GenerateNextToken, "terminated");
        generator.SetRuntimeOption("terminate_session", "0");
        generator.GenerateNextToken();
        Refused(generator.GenerateNextToken, "max_length");
        Refused(() => generator.RewindTo(4), "rewind");
        Refused(() => generator.GetSequence(1), "no sequence");
        Same(3, generator.TokenCount());
    }

    static Model Open(string folder)
    {
        using var config = new Config(folder);
        config.Overlay("""{"model": {"decoder": {"session_options": {"intra_op_num_threads": 1}}}}""");
        return new Model(config);
    }

    /// <summary>A step is a list of texts to append, a length to rewind to, or null to generate until done.</summary>
    public sealed record Script(Dictionary<string, JsonElement> search, JsonElement[] steps);
}
