using Hearth.Interop;

namespace Hearth.OnnxRuntime;

#pragma warning disable CS1591 // ONNX Runtime's own constants.
/// <summary>How far ONNX Runtime optimises. Hearth always runs all its passes.</summary>
public enum GraphOptimizationLevel
{
    ORT_DISABLE_ALL = 0,
    ORT_ENABLE_BASIC = 1,
    ORT_ENABLE_EXTENDED = 2,
    ORT_ENABLE_LAYOUT = 3,
    ORT_ENABLE_ALL = 99,
}

/// <summary>Whether ONNX Runtime runs nodes side by side. Hearth runs them in order.</summary>
public enum ExecutionMode
{
    ORT_SEQUENTIAL = 0,
    ORT_PARALLEL = 1,
}

/// <summary>The least that is written to standard error. Hearth's notices are warnings.</summary>
public enum OrtLoggingLevel
{
    ORT_LOGGING_LEVEL_VERBOSE = 0,
    ORT_LOGGING_LEVEL_INFO = 1,
    ORT_LOGGING_LEVEL_WARNING = 2,
    ORT_LOGGING_LEVEL_ERROR = 3,
    ORT_LOGGING_LEVEL_FATAL = 4,
}
#pragma warning restore CS1591

/// <summary>
/// How a session is opened. Providers are tried in the order of their appending, and then the CPU. CUDA is Hearth's own
/// provider; the others hand the whole model to an ONNX Runtime library that lies beside the program.
/// </summary>
public sealed class SessionOptions : IDisposable
{
    private readonly ProviderList providers = new();

    /// <summary>Hearth's own options, which win over the rest. ONNX Runtime has no such member.</summary>
    public HearthOptions HearthOptions { get; } = new();

    /// <summary>How many threads compute; 0 for the usable cores.</summary>
    public int IntraOpNumThreads { get; set; }

    /// <summary>Above a warning, notices are not written to standard error.</summary>
    public OrtLoggingLevel LogSeverityLevel { get; set; } = OrtLoggingLevel.ORT_LOGGING_LEVEL_WARNING;

    /// <summary>Has no effect.</summary>
    public GraphOptimizationLevel GraphOptimizationLevel { get; set; } = GraphOptimizationLevel.ORT_ENABLE_ALL;

    /// <summary>Has no effect.</summary>
    public ExecutionMode ExecutionMode { get; set; }

    /// <summary>Has no effect.</summary>
    public int InterOpNumThreads { get; set; }

    /// <summary>Has no effect.</summary>
    public bool EnableMemoryPattern { get; set; } = true;

    /// <summary>Has no effect.</summary>
    public bool EnableCpuMemArena { get; set; } = true;

    /// <summary>Has no effect.</summary>
    public string LogId { get; set; } = "";

    /// <summary>Has no effect.</summary>
    public int LogVerbosityLevel { get; set; }

    /// <summary>Options with <see cref="AppendExecutionProvider_CUDA"/>.</summary>
    public static SessionOptions MakeSessionOptionWithCudaProvider(int deviceId = 0)
    {
        var options = new SessionOptions();
        options.AppendExecutionProvider_CUDA(deviceId);
        return options;
    }

    /// <summary>Hearth's <c>cpu</c>.</summary>
    public void AppendExecutionProvider_CPU(int useArena = 1) => AppendExecutionProvider("cpu");

    /// <summary>Hearth's <c>cuda</c>, on the first device that CUDA_VISIBLE_DEVICES leaves.</summary>
    public void AppendExecutionProvider_CUDA(int deviceId = 0) => AppendOnDevice("cuda", deviceId);

    /// <summary><c>ort:directml</c>.</summary>
    public void AppendExecutionProvider_DML(int deviceId = 0) => AppendOnDevice("directml", deviceId);

    /// <summary><c>ort:tensorrt</c>.</summary>
    public void AppendExecutionProvider_Tensorrt(int deviceId = 0) => AppendOnDevice("tensorrt", deviceId);

    /// <summary><c>ort:rocm</c>.</summary>
    public void AppendExecutionProvider_ROCm(int deviceId = 0) => AppendOnDevice("rocm", deviceId);

    /// <summary><c>ort:migraphx</c>.</summary>
    public void AppendExecutionProvider_MIGraphX(int deviceId = 0) => AppendOnDevice("migraphx", deviceId);

    /// <summary><c>ort:openvino</c>, on a device such as "NPU".</summary>
    public void AppendExecutionProvider_OpenVINO(string deviceId = "") =>
        AppendExecutionProvider(
            "openvino", string.IsNullOrEmpty(deviceId) ? null : new() { ["device_type"] = deviceId });

    /// <summary><c>ort:coreml</c>. For its options, use <see cref="AppendExecutionProvider"/>.</summary>
    public void AppendExecutionProvider_CoreML() => AppendExecutionProvider("coreml");

    /// <summary><c>ort:nnapi</c>.</summary>
    public void AppendExecutionProvider_Nnapi() => AppendExecutionProvider("nnapi");

    /// <summary>Any provider by name, such as "QNN", with its options.</summary>
    public void AppendExecutionProvider(string providerName, Dictionary<string, string>? providerOptions = null) =>
        OnnxRuntimeException.Guard(() =>
        {
            providers.Append(providerName, providerOptions);
            return this;
        });

    /// <summary>Keys that start with "session." or "ep." reach the providers that ONNX Runtime runs.</summary>
    public void AddSessionConfigEntry(string configKey, string configValue)
    {
        if (configKey.StartsWith("session.") || configKey.StartsWith("ep."))
            providers.Shared[configKey] = configValue;
    }

    /// <summary>Has no effect: the options hold nothing native.</summary>
    public void Dispose()
    {
    }

    internal HearthOptions OptionsToOpenWith()
    {
        bool warns = LogSeverityLevel <= OrtLoggingLevel.ORT_LOGGING_LEVEL_WARNING;
        HearthOptions options = providers.Apply(HearthOptions, warns);
        options.Threads ??= IntraOpNumThreads == 0 ? null : IntraOpNumThreads;
        // A session never uses the paged form of a decoder, which would hold the weights a second time.
        options["tier"] ??= "exported";
        return options;
    }

    private void AppendOnDevice(string name, int deviceId) =>
        AppendExecutionProvider(name, deviceId == 0 ? null : new() { ["device_id"] = $"{deviceId}" });
}

/// <summary>Options of one run.</summary>
public sealed class RunOptions : IDisposable
{
    /// <summary>Fails the runs that start while it is set. One that has started is finished.</summary>
    public bool Terminate { get; set; }

    /// <summary>Has no effect.</summary>
    public OrtLoggingLevel LogSeverityLevel { get; set; } = OrtLoggingLevel.ORT_LOGGING_LEVEL_WARNING;

    /// <summary>Has no effect.</summary>
    public string LogId { get; set; } = "";

    /// <summary>Has no effect: the options hold nothing native.</summary>
    public void Dispose()
    {
    }
}

/// <summary>What the process has.</summary>
public sealed class OrtEnv
{
    private static readonly OrtEnv instance = new();

    private OrtEnv()
    {
    }

    /// <summary>The one environment.</summary>
    public static OrtEnv Instance() => instance;

    /// <summary>Hearth's release.</summary>
    public string GetVersionString() => HearthRuntime.Version;

    /// <summary>The providers that can run here, by ONNX Runtime's names, with the CPU last.</summary>
    public string[] GetAvailableProviders()
    {
        string[] spellings = ["CUDA", "Tensorrt", "Dml", "OpenVINO", "CoreML", "QNN", "ROCM", "MIGraphX", "Nnapi",
            "NvTensorRTRTX", "VitisAI", "WebGpu", "Xnnpack", "Vulkan", "CPU"];
        var available = HearthRuntime.Devices(new() { ["ort_library"] = ProviderList.FindOnnxRuntime() })
            .Member("providers").Items()
            .Where(provider => provider.Member("available").GetBoolean())
            .Select(provider => $"{provider.Member("name")}")
            .ToHashSet();
        return [.. spellings.Where(name => available.Contains(ProviderList.HearthName(name)))
            .Select(name => $"{name}ExecutionProvider")];
    }

    /// <summary>Has no effect: Hearth has no telemetry.</summary>
    public void DisableTelemetryEvents()
    {
    }
}
