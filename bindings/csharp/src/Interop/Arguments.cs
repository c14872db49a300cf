using System.Buffers;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;

namespace Hearth.Interop;

/// <summary>Holds the native form of one call's arguments.</summary>
internal sealed unsafe class Arguments : IDisposable
{
    private readonly List<nint> blocks = [], optionSets = [];
    private readonly List<MemoryHandle> pins = [];
    private readonly List<Notices> listeners = [];

    public T* Allocate<T>(int count) where T : unmanaged
    {
        void* block = NativeMemory.AllocZeroed((nuint)count + 1, (nuint)sizeof(T));
        blocks.Add((nint)block);
        return (T*)block;
    }

    public T* Copy<T>(ReadOnlySpan<T> values) where T : unmanaged
    {
        T* copy = Allocate<T>(values.Length);
        values.CopyTo(new Span<T>(copy, values.Length));
        return copy;
    }

    public void* Keep(MemoryHandle pin)
    {
        pins.Add(pin);
        return pin.Pointer;
    }

    /// <summary>A text with its size, which may therefore hold any character.</summary>
    public CString String(string text, [CallerArgumentExpression(nameof(text))] string? name = null)
    {
        ArgumentNullException.ThrowIfNull(text, name);
        int size = Encoding.UTF8.GetByteCount(text);
        byte* data = Allocate<byte>(size);
        Encoding.UTF8.GetBytes(text, new Span<byte>(data, size));
        return new CString { Data = data, Size = (nuint)size };
    }

    public CString* Strings(ReadOnlySpan<string> texts)
    {
        CString* strings = Allocate<CString>(texts.Length);
        for (int i = 0; i < texts.Length; i++)
            strings[i] = String(texts[i] ?? throw new ArgumentException($"text {i} is null", nameof(texts)));
        return strings;
    }

    /// <summary>A text that ends at a NUL, or NULL.</summary>
    public byte* Text(string? text, [CallerArgumentExpression(nameof(text))] string? name = null)
    {
        if (text != null && text.Contains('\0'))
            throw new ArgumentException("the text holds a NUL character; remove it", name);
        return text == null ? null : String(text).Data;
    }

    public nint NewOptions()
    {
        nint created;
        HearthException.Check(Native.hearth_options_create(&created));
        optionSets.Add(created);
        return created;
    }

    /// <summary>Whatever copies the result must keep the options' <see cref="HearthOptions.Notices"/> alive.</summary>
    public nint Options(HearthOptions? options)
    {
        if (options == null)
            return 0;
        nint created = NewOptions();
        options.WriteTo(created, this);
        if (options.Notices is { } notices)
        {
            listeners.Add(notices);
            Native.hearth_options_on_notice(created, &Notices.Deliver, notices.Id);
        }
        return created;
    }

    public void Dispose()
    {
        optionSets.ForEach(Native.hearth_options_free);
        blocks.ForEach(block => NativeMemory.Free((void*)block));
        pins.ForEach(pin => pin.Dispose());
    }
}
