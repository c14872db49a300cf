namespace Hearth;

/// <summary>Answers prompts, from wherever the application is configured to.</summary>
public interface ITextGenerationService
{
    /// <summary>The whole answer, which names its <see cref="Answer.Source"/>.</summary>
    Task<Answer> GenerateAsync(
        Prompt prompt, HearthOptions? options = null, CancellationToken cancellationToken = default);

    /// <summary>The answer as it grows. Leaving the loop ends the request.</summary>
    IAsyncEnumerable<AnswerUpdate> StreamAsync(
        Prompt prompt, HearthOptions? options = null, CancellationToken cancellationToken = default);
}

/// <summary>The calls without options.</summary>
public static class TextGenerationServiceExtensions
{
    /// <inheritdoc cref="ITextGenerationService.GenerateAsync"/>
    public static Task<Answer> GenerateAsync(
        this ITextGenerationService service, Prompt prompt, CancellationToken cancellationToken) =>
        service.GenerateAsync(prompt, null, cancellationToken);

    /// <inheritdoc cref="ITextGenerationService.StreamAsync"/>
    public static IAsyncEnumerable<AnswerUpdate> StreamAsync(
        this ITextGenerationService service, Prompt prompt, CancellationToken cancellationToken) =>
        service.StreamAsync(prompt, null, cancellationToken);
}
