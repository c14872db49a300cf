// Labels customers' messages. Only the settings file says whether they stay on this machine.
using System.Text.Json;
using Hearth;
using Microsoft.VisualBasic.FileIO;

class SmartInbox(ITextGenerationService service)
{
    static readonly HearthOptions Form = new()
    {
        Temperature = 0,
        MaxTokens = 32,
        JsonSchema = """
            {"type": "object", "properties": {"sentiment": {"enum": ["positive", "negative", "neutral"]}},
             "required": ["sentiment"], "additionalProperties": false}
            """,
    };

    public async Task<string> LabelAsync(string message)
    {
        Prompt prompt = [Message.System("Tell the sentiment of the customer's message."), Message.User(message)];
        Answer answer = await service.GenerateAsync(prompt, Form);
        return $"{SentimentIn(answer.Text) ?? "unknown"}\t{answer.Source}\t{message.ReplaceLineEndings(" ")}";
    }

    public static async Task RunAsync(string settingsFile, string csvFile)
    {
        var settings = TextGenerationSettings.FromJson(File.ReadAllText(settingsFile));
        settings.Options.OnNotice = Console.Error.WriteLine;
        using var service = new TextGenerationService(settings);
        var inbox = new SmartInbox(service);
        // Requests that run together share the local model's steps.
        foreach (string[] batch in ReadMessages(csvFile).Chunk(8))
            foreach (string line in await Task.WhenAll(batch.Select(inbox.LabelAsync)))
                Console.WriteLine(line);
    }

    // An answer may be cut short, and a remote may ignore the schema.
    static string? SentimentIn(string json)
    {
        try
        {
            return JsonSerializer.Deserialize<Dictionary<string, string>>(json)?.GetValueOrDefault("sentiment");
        }
        catch (JsonException)
        {
            return null;
        }
    }

    static IEnumerable<string> ReadMessages(string csvFile)
    {
        using var csv = new TextFieldParser(csvFile) { Delimiters = [","] };
        int column = Array.IndexOf(csv.ReadFields() ?? [], "message");
        if (column < 0)
            throw new FormatException($"the first line of {csvFile} names no column \"message\"");
        while (csv.ReadFields() is { } row)
            if (row.ElementAtOrDefault(column) is { Length: > 0 } message)
                yield return message;
    }
}
