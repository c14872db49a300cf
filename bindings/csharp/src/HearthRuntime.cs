using System.Text.Json;
using Hearth.Interop;

namespace Hearth;

/// <summary>The native library, and what it finds on this machine.</summary>
public static unsafe class HearthRuntime
{
    /// <summary>The release, such as "0.1.0".</summary>
    public static string Version => Utf8.Read(Native.hearth_version());

    /// <summary>The <c>threads</c> and <c>kernels</c> that these options would use, and the <c>providers</c>.</summary>
    public static JsonElement Devices(HearthOptions? options = null)
    {
        using var arguments = new Arguments();
        byte* json;
        HearthException.Check(Native.hearth_devices(arguments.Options(options), &json));
        return Utf8.TakeJson(json);
    }
}
