using System.Runtime.InteropServices;
using System.Text;
using System.Text.Json;

namespace Hearth.Interop;

/// <summary>Reads the library's text.</summary>
internal static unsafe class Utf8
{
    public static string Read(byte* text, nuint size) =>
        size == 0 ? "" : Encoding.UTF8.GetString(text, checked((int)size));

    public static string Read(byte* text) => ReadOrNull(text) ?? "";

    public static string? ReadOrNull(byte* text) => Marshal.PtrToStringUTF8((nint)text);

    /// <summary>Reads a text that the caller owns, and frees it.</summary>
    public static string Take(byte* text, nuint? size = null)
    {
        try
        {
            return size is nuint known ? Read(text, known) : Read(text);
        }
        finally
        {
            Native.hearth_free(text);
        }
    }

    public static JsonElement TakeJson(byte* text)
    {
        using var document = JsonDocument.Parse(Take(text));
        return document.RootElement.Clone();
    }
}
