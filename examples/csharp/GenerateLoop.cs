// The tokenizer and generator loop, as a program for ONNX Runtime GenAI has it. Only the second line differs.
using System.Text.Json;
using Hearth.GenAI;

static class GenerateLoop
{
    public static void Run(string folder, string question)
    {
        using var config = new Config(folder);
        using var model = new Model(config);
        using var tokenizer = new Tokenizer(model);
        using var stream = tokenizer.CreateStream();

        string messages = JsonSerializer.Serialize(new[] { new { role = "user", content = question } });
        using var prompt = tokenizer.Encode(tokenizer.ApplyChatTemplate("", messages, "", add_generation_prompt: true));

        using var search = new GeneratorParams(model);
        search.SetSearchOption("max_length", prompt[0].Length + 64);
        using var generator = new Generator(model, search);
        generator.AppendTokenSequences(prompt);
        while (!generator.IsDone())
        {
            generator.GenerateNextToken();
            Console.Write(stream.Decode(generator.GetNextTokens()[0]));
        }
        Console.WriteLine($"\n({generator.GetSequence(0).Length - prompt[0].Length} tokens)");
    }
}
