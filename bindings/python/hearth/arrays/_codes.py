"""The enumerations of hearth_array.h."""

from enum import IntEnum

ALL_AXES = (1 << 31) - 1


class Unary(IntEnum):
    NEGATE, ABS, RELU, SQRT, EXP, LOG, SIN, COS, ERF = range(1, 10)
    FLOOR, CEIL, ROUND, TANH, SIGMOID, SILU, GELU, GELU_TANH, NOT = range(10, 19)


class Binary(IntEnum):
    ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, MINIMUM, MAXIMUM = range(1, 8)
    EQUAL, NOT_EQUAL, LESS, LESS_EQUAL, GREATER, GREATER_EQUAL, AND, OR = range(8, 16)


class Reduction(IntEnum):
    SUM, MEAN, PRODUCT, MIN, MAX, LOG_SUM_EXP, ARGMIN, ARGMAX = range(1, 9)
