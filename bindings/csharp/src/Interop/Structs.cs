// The structs of hearth.h and hearth_net.h, field for field. The library fills most of them.
#pragma warning disable CS0649

namespace Hearth.Interop;

internal unsafe struct CString
{
    public byte* Data;
    public nuint Size;

    public override readonly string ToString() => Utf8.Read(Data, Size);
}

internal unsafe struct COptionInfo
{
    public byte* Name;
    public int Scope;
    public byte* Type;
}

internal struct CLogprob
{
    public int Token;
    public float Logprob;
}

internal unsafe struct CToolCall
{
    public byte* Id, Name, Arguments;
}

internal unsafe struct CAnswer
{
    public CString Text;
    public int* Tokens;
    public nuint TokenCount;
    public byte* FinishReason;
    public double Score;
    public CLogprob* Logprobs;
    public nuint LogprobsPerToken;
    public CString Reasoning;
    public CToolCall* ToolCalls;
    public nuint ToolCallCount;
    public int EndToken;
}

internal unsafe struct CResult()
{
    public nuint Size = (nuint)sizeof(CResult);
    public byte* FinishReason;
    public nuint PromptTokens, CachedTokens, NewTokens;
    public ulong Seed;
    public byte* Provider;
    public double PromptSeconds, DecodeSeconds;
    public nuint DecodeSteps, DraftedTokens, AcceptedTokens;
}

internal unsafe struct CTensor
{
    public byte* Name;
    public ElementType Type;
    public nuint Rank;
    public long* Shape;
    public void* Data;
}

internal unsafe struct CPort
{
    public byte* Name;
    public ElementType Type;
    public bool HasShape;
    public nuint Rank;
    public long* Shape;
    public byte** Symbols;
    public bool Optional;
    public CTensor* Labels;
}

internal unsafe struct CRows
{
    public nuint Count, Width;
    public float* Values;
    public byte** Labels;
    public nuint* Best, Order, Tokens;
    public byte** Errors;
    public HearthStatus* Statuses;
}

internal unsafe struct CImage
{
    public byte* Pixels;
    public nuint Width, Height, Channels, Stride;
}

internal unsafe struct CProgress
{
    public byte* Name;
    public ulong Done, Total;
}

internal unsafe struct CHubSettings()
{
    public nuint Size = (nuint)sizeof(CHubSettings);
    public byte* Cache, Endpoint, Token;
    public delegate* unmanaged<CProgress*, nint, byte> OnProgress;
    public delegate* unmanaged<byte*, nint, void> OnNotice;
    public nint User;
}

internal unsafe struct CHubModel
{
    public byte* Name, Path, Format;
    public ulong Bytes;
}

internal unsafe struct CServiceSettings()
{
    public nuint Size = (nuint)sizeof(CServiceSettings);
    public byte* Route, Model;
    public nint Options;
    public byte* Remote, RemoteModel, RemoteKey;
    public double RemoteTimeout;
}

internal unsafe struct CRequestSettings()
{
    public nuint Size = (nuint)sizeof(CRequestSettings);
    public nint Options;
    public delegate* unmanaged<nint*, nint, nint> GetModel;
    public nint ReturnModel, OnSource;
    public delegate* unmanaged<nuint, CAnswer*, nint, byte> OnAnswer;
    public nint User;
}
