namespace Hearth;

#pragma warning disable CS1591 // They mean what they do in NumPy and torch.

/// <summary>
/// A function of each element. Round takes ties to even, and Not takes booleans or an integer's bits.
/// </summary>
public enum UnaryFunction
{
    Negate = 1, Abs, Relu, Sqrt, Exp, Log, Sin, Cos, Erf, Floor, Ceil, Round, Tanh, Sigmoid, Silu, Gelu, GeluTanh, Not,
}

/// <summary>A function of two broadcast arrays. Integers wrap around, and divide towards zero.</summary>
public enum BinaryFunction
{
    Add = 1, Subtract, Multiply, Divide, Power, Minimum, Maximum,
    Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, And, Or,
}

/// <summary>What becomes of an axis. ArgMin and ArgMax give a long index, the first of equals.</summary>
public enum Reduction
{
    Sum = 1, Mean, Product, Min, Max, LogSumExp, ArgMin, ArgMax,
}
