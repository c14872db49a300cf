namespace Hearth.Interop;

/// <summary>
/// A queue from one thread that computes to one reader that awaits. A thread of its own resumes the reader, since one
/// of the pool would spin after every token, on a core that the model is using.
/// </summary>
internal sealed class Mailbox<T> where T : class
{
    private readonly Queue<T> items = [];
    private TaskCompletionSource? waiting, toResume;
    private bool isCourierIdle, isClosed;

    public Mailbox() => new Thread(Deliver) { IsBackground = true, Name = "Hearth stream" }.UnsafeStart();

    public void Add(T item)
    {
        lock (items)
        {
            items.Enqueue(item);
            ResumeReader();
        }
    }

    /// <summary>Ends the items, and the courier.</summary>
    public void Close()
    {
        lock (items)
        {
            isClosed = true;
            ResumeReader();
            Monitor.Pulse(items);
        }
    }

    /// <summary>Completes when <see cref="Take"/> has an item, or never will.</summary>
    public Task WaitAsync()
    {
        lock (items)
            return items.Count > 0 || isClosed ? Task.CompletedTask : (waiting = new()).Task;
    }

    public T? Take()
    {
        lock (items)
            return items.TryDequeue(out T? item) ? item : null;
    }

    private void ResumeReader()
    {
        if (waiting == null)
            return;
        if (isCourierIdle)
        {
            (toResume, isCourierIdle) = (waiting, false);
            Monitor.Pulse(items);
        }
        else
        {
            // The reader's own code may be holding the courier up, even by blocking on this very item.
            ThreadPool.UnsafeQueueUserWorkItem(static reader => reader.SetResult(), waiting, preferLocal: false);
        }
        waiting = null;
    }

    private void Deliver()
    {
        while (NextReader() is { } reader)
            reader.SetResult();
    }

    private TaskCompletionSource? NextReader()
    {
        lock (items)
        {
            (toResume, isCourierIdle) = (null, true);
            while (toResume == null && !isClosed)
                Monitor.Wait(items);
            return toResume;
        }
    }
}
