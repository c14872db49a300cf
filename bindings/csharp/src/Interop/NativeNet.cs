using System.Runtime.InteropServices;

namespace Hearth.Interop;

/// <summary>hearth_net.h, whose library is loaded only for a hub name or the text service.</summary>
internal static unsafe class NativeNet
{
    private const string Library = Libraries.Net;

    static NativeNet() => Libraries.Register();

    [DllImport(Library)] public static extern nint hearth_hub_resolve(
        byte* name, uint flags, CHubSettings* settings, CHubModel** model);
    [DllImport(Library)] public static extern nint hearth_hub_list(
        CHubSettings* settings, delegate* unmanaged<CHubModel*, nint, byte> callback, nint user);
    [DllImport(Library)] public static extern nint hearth_hub_remove(
        byte* name, CHubSettings* settings, CHubModel** removed);

    [DllImport(Library)] public static extern nint hearth_service_create(CServiceSettings* settings, nint* service);
    [DllImport(Library)] public static extern void hearth_service_free(nint service);
    [DllImport(Library)] public static extern nint hearth_request_create(
        nint service, CRequestSettings* settings, nint* request);
    [DllImport(Library)] public static extern nint hearth_request_chat(nint request, byte* chat);
    [DllImport(Library)] public static extern nint hearth_request_complete(nint request, byte* text, nuint size);
    [DllImport(Library)] public static extern void hearth_request_cancel(nint request);
    [DllImport(Library)] public static extern byte* hearth_request_source(nint request);
    [DllImport(Library)] public static extern CAnswer* hearth_request_answer(nint request, nuint index);
    [DllImport(Library)] public static extern nint hearth_request_piece(
        nint request, int token, byte** bytes, nuint* size);
    [DllImport(Library)] public static extern void hearth_request_result(nint request, CResult* result);
    [DllImport(Library)] public static extern void hearth_request_free(nint request);
}
