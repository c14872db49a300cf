using System.Globalization;
using Hearth;
using Microsoft.VisualBasic.FileIO;

CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
try
{
    switch (args)
    {
        case ["forest", var model, .. var features]:
            Forest.Run(model, Array.ConvertAll(features, float.Parse));
            return 0;
        case ["generate", var folder, var question]:
            GenerateLoop.Run(folder, question);
            return 0;
        case ["inbox", var settings, var file]:
            await SmartInbox.RunAsync(settings, file);
            return 0;
        default:
            Console.Error.WriteLine(
                "usage: forest MODEL.onnx FEATURE... | generate FOLDER QUESTION | inbox SETTINGS.json FILE.csv");
            return 2;
    }
}
catch (Exception error) when (error is IOException or FormatException or MalformedLineException
    or HearthException or Hearth.GenAI.OnnxRuntimeGenAIException or Hearth.OnnxRuntime.OnnxRuntimeException)
{
    Console.Error.WriteLine(error.Message);
    return 1;
}
