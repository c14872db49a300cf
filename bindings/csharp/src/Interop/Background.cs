using System.Runtime.CompilerServices;
using System.Threading.Channels;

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
        var updates = Channel.CreateUnbounded<AnswerUpdate>(new() { SingleReader = true, SingleWriter = true });
        using var stop = CancellationTokenSource.CreateLinkedTokenSource(cancellationToken);
        Task<Answer> worker = Run(() =>
        {
            try
            {
                return work(update => updates.Writer.TryWrite(update), stop.Token);
            }
            finally
            {
                updates.Writer.Complete();
            }
        }, CancellationToken.None);
        try
        {
            while (await updates.Reader.WaitToReadAsync(CancellationToken.None).ConfigureAwait(false))
            {
                cancellationToken.ThrowIfCancellationRequested();
                if (updates.Reader.TryRead(out var update))
                    yield return update;
            }
            cancellationToken.ThrowIfCancellationRequested();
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
