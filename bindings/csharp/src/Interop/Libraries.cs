using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

[assembly: DisableRuntimeMarshalling]

namespace Hearth.Interop;

/// <summary>Finds the native libraries, whose file names differ from those that .NET would try.</summary>
internal static class Libraries
{
    public const string Core = "hearth", Net = "hearth_net";

    static Libraries() => NativeLibrary.SetDllImportResolver(typeof(Libraries).Assembly, Resolve);

    /// <summary>Runs the static constructor, if nothing has yet.</summary>
    public static void Register()
    {
    }

    private static nint Resolve(string name, Assembly assembly, DllImportSearchPath? path)
    {
        // The system's loader then takes that copy for hearth_net, wherever the two lie.
        if (name == Net)
            Resolve(Core, assembly, path);
        string packaged = OperatingSystem.IsWindows() ? $"{name}.dll"
            : OperatingSystem.IsMacOS() ? $"lib{name}.0.dylib"
            : $"lib{name}.so.0";
        if (NativeLibrary.TryLoad(packaged, assembly, path, out nint library)
            || NativeLibrary.TryLoad(name, assembly, path, out library))
            return library;
        try
        {
            return NativeLibrary.Load(packaged, assembly, path);
        }
        catch (DllNotFoundException error)
        {
            throw new DllNotFoundException(
                $"cannot load {packaged}; use a Hearth package that was packed for "
                + $"{RuntimeInformation.RuntimeIdentifier}, or put the library beside the program. {error.Message}",
                error);
        }
    }
}
