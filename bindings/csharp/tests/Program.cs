// Calls the static method CLASS.METHOD with the arguments in the JSON object on stdin, and prints its result as JSON.
// tests/packages/test_csharp*.py drive it.
using System.Globalization;
using System.Reflection;
using System.Text.Json;

// Nothing may depend on the host's way of writing numbers.
var commas = (CultureInfo)CultureInfo.InvariantCulture.Clone();
commas.NumberFormat.NumberDecimalSeparator = ",";
CultureInfo.CurrentCulture = CultureInfo.DefaultThreadCurrentCulture = commas;

string[] name = args[0].Split('.');
MethodInfo method = Type.GetType(name[0], throwOnError: true)!.GetMethod(name[1])!;
JsonElement given = JsonSerializer.Deserialize<JsonElement>(Console.OpenStandardInput());
object?[] values = [.. method.GetParameters().Select(p => given.GetProperty(p.Name!).Deserialize(p.ParameterType))];
object? result = method.Invoke(null, BindingFlags.DoNotWrapExceptions, null, values, null);
if (result is Task task)
{
    await task;
    result = (task as Task<object>)?.Result;
}
if (result != null)
    Console.Write(JsonSerializer.Serialize(result));
