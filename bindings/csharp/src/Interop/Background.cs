using System.Runtime.CompilerServices;

namespace Hearth.Interop;

/// <summary>Runs the library's blocking calls on threads of their own, so that they never starve the pool.</summary>
internal static class Background
{
    private const TaskCreationOptions OwnThread = TaskCreationOptions.LongRunning
        | TaskCreationOptions.DenyChildAttach | TaskCreationOptions.RunContinuationsAsynchronously;

    public static Task Run(Action work) => Task.Factory.StartNew(work, default, OwnThread, TaskScheduler.Default);

    public static Task<T> Run<T>(Func<T> work, CancellationToken cancellationToken) =>
        Task.Factory.StartNew(work, cancellationToken, OwnThread, TaskScheduler.Default);

    /// <summary>
    /// The work never waits for the reader. When the reader leaves, the work is cancelled and awaited.
    /// </summary>
    public static async IAsyncEnumerable<AnswerUpdate> Stream(
        Func<Action<AnswerUpdate>, CancellationToken, Answer> work,
        [EnumeratorCancellation] CancellationToken cancellationToken)
    {
        using var stop = CancellationTokenSource.CreateLinkedTokenSource(cancellationToken);
        var updates = new Mailbox<AnswerUpdate>();
        Task<Answer> worker = Run(() =>
        {
            try
            {
                return work(updates.Add, stop.Token);
            }
            finally
            {
                updates.Close();
            }
        }, CancellationToken.None);
        try
        {
            while (true)
            {
                await updates.WaitAsync().ConfigureAwait(false);
                cancellationToken.ThrowIfCancellationRequested();
                if (updates.Take() is not { } update)
                    break;
                yield return update;
            }
            Answer answer = await worker.ConfigureAwait(false);
            yield return new AnswerUpdate("", "", answer.Source, answer);
        }
        finally
        {
            stop.Cancel();
            await ((Task)worker).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        }
    }
}
