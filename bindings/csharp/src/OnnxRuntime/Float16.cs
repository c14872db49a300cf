namespace Hearth.OnnxRuntime;

/// <summary>An IEEE half-precision number, with the bits of a <see cref="Half"/>.</summary>
/// <param name="v">Its bits.</param>
public readonly struct Float16(ushort v)
{
    /// <summary>Its bits.</summary>
    public readonly ushort value = v;

    /// <summary>The nearest.</summary>
    public static explicit operator Float16(float value) => new(BitConverter.HalfToUInt16Bits((Half)value));

    /// <summary>Its exact value.</summary>
    public static explicit operator float(Float16 value) => value.ToFloat();

    /// <summary>Its exact value.</summary>
    public float ToFloat() => (float)BitConverter.UInt16BitsToHalf(value);

    /// <inheritdoc/>
    public override string ToString() => $"{ToFloat()}";
}

/// <summary>The upper half of a <see cref="float"/>.</summary>
/// <param name="v">Its bits.</param>
public readonly struct BFloat16(ushort v)
{
    /// <summary>Its bits.</summary>
    public readonly ushort value = v;

    /// <summary>The nearest, and of two the even one.</summary>
    public static explicit operator BFloat16(float value)
    {
        uint bits = BitConverter.SingleToUInt32Bits(value);
        return new((ushort)(float.IsNaN(value) ? (bits >> 16) | 0x40 : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16));
    }

    /// <summary>Its exact value.</summary>
    public static explicit operator float(BFloat16 value) => value.ToFloat();

    /// <summary>Its exact value.</summary>
    public float ToFloat() => BitConverter.UInt32BitsToSingle((uint)value << 16);

    /// <inheritdoc/>
    public override string ToString() => $"{ToFloat()}";
}
