using System.Text.Json;

static class Expect
{
    /// <summary>Compares by JSON, so that collections count by their elements.</summary>
    public static void Same(object? expected, object? actual)
    {
        var (wanted, found) = (JsonSerializer.Serialize(expected), JsonSerializer.Serialize(actual));
        if (wanted != found)
            throw new Exception($"expected {wanted}, found {found}");
    }

    public static T Throws<T>(Action call, string words = "") where T : Exception =>
        ThrowsAsync<T>(() => Task.Run(call), words).GetAwaiter().GetResult();

    public static async Task<T> ThrowsAsync<T>(Func<Task> call, string words = "") where T : Exception
    {
        try
        {
            await call();
        }
        catch (T error) when (error.Message.Contains(words))
        {
            return error;
        }
        throw new Exception($"expected a {typeof(T).Name} that says \"{words}\"");
    }

    public static async Task<List<T>> ToListAsync<T>(this IAsyncEnumerable<T> stream)
    {
        List<T> items = [];
        await foreach (T item in stream)
            items.Add(item);
        return items;
    }
}
