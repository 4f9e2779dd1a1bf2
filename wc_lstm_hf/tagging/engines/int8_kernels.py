"""An LSTM and its classifier with products in 8 bits, compiled.

Each vector is rounded by its own largest value, so a text's scores depend on nothing else in the batch. All of this
lies in one file, as numba's cache notices changes to a kernel's own file alone.
"""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from ...models.kernels import lean_kernel, lean_kernel_part

LANES, DEPTH = 8, 4  # one register holds 4 bytes of each of 8 rows
BLOCK = 8 * LANES  # so many rows' sums stay in registers
LARGEST_WEIGHT, LARGEST_VALUE, ZERO = 64, 127, 128  # weights keep 7 bits, as AVX2's sums of two products have only 16
CACHE_LINE = 64
TINY = np.float32(1e-12).view(np.int32)
HALF, ONE = np.float32(0.5), np.float32(1)
# Lambert's continued fraction for tanh, which stays within 0.0001 of it up to where it reaches 1.
NUMERATOR = tuple(map(np.float32, (135135, 17325, 378, 1)))
DENOMINATOR = tuple(map(np.float32, (135135, 62370, 3150, 28)))
SATURATED = np.float32(4.97)

BYTES, PAIRS, SUMS = (ir.VectorType(ir.IntType(bits), 256 // bits) for bits in (8, 16, 32))


class ByteMatrix(NamedTuple):
    """With rows of zeros up to a whole number of blocks."""

    weights: np.ndarray  # [blocks, columns / DEPTH, BLOCK * DEPTH], in the order in which they are read
    offsets: np.ndarray  # [rows]: the sums for a vector of zeros, as values are unsigned
    scales: np.ndarray  # [rows]
    importance: np.ndarray  # [columns]: moved from the weights to the values, or large ones would drown the others

    @classmethod
    def of(cls, matrix: np.ndarray) -> "ByteMatrix":
        importance = np.abs(matrix).max(0).clip(min=1e-12)
        matrix = np.pad(matrix / importance, [(0, -len(matrix) % BLOCK), (0, -matrix.shape[1] % DEPTH)])
        scales = np.abs(matrix).max(1).clip(min=1e-12) / np.float32(LARGEST_WEIGHT)
        rounded = np.rint(matrix / scales[:, None]).astype(np.int8)
        ordered = rounded.reshape(len(matrix) // BLOCK, BLOCK, -1, DEPTH).swapaxes(1, 2)
        weights = _aligned(ordered.ravel()).reshape(len(ordered), -1, BLOCK * DEPTH)
        return cls(weights, ZERO * rounded.sum(1, dtype=np.int32), scales, importance)


class Direction(NamedTuple):
    """One LSTM, and the half of the classifier that reads it."""

    from_input: ByteMatrix
    from_state: ByteMatrix
    biases: np.ndarray  # of torch's gates: input, forget, content and output
    classifier: ByteMatrix


def _aligned(values: np.ndarray) -> np.ndarray:
    """A copy of these bytes from which no register's load crosses a cache line."""
    room = np.empty(len(values) + CACHE_LINE, values.dtype)
    copy = room[-room.ctypes.data % CACHE_LINE :][: len(values)]
    copy[:] = values
    return copy


def _dot_products(context: Any, builder: Any, values: Any, weights: Any) -> Any:
    """For each lane, the sum of its unsigned `values` times its signed `weights`."""
    if "+avx2" in context.codegen().magic_tuple()[-1]:  # the compiler does not find these two instructions by itself

        def call(name: str, result: Any, *operands: Any) -> Any:
            kind = ir.FunctionType(result, [operand.type for operand in operands])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.avx2.{name}"), operands)

        return call("pmadd.wd", SUMS, call("pmadd.ub.sw", PAIRS, values, weights), PAIRS([1] * PAIRS.count))
    wide = ir.VectorType(SUMS.element, BYTES.count)
    products = builder.mul(builder.zext(values, wide), builder.sext(weights, wide))
    picks = (SUMS(list(range(first, BYTES.count, DEPTH))) for first in range(DEPTH))
    return reduce(builder.add, (builder.shuffle_vector(products, products, pick) for pick in picks))


@intrinsic
def _sum_block(_context: Any, weights: Any, values: Any, sums: Any) -> Any:
    """Set `sums` [BLOCK] to the products of one block of `weights` with the bytes `values`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        weights, values, sums = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args, arguments, strict=True)
        )

        def place(array: Any, kind: Any, *index: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, kind.as_pointer()), index)

        registers = [cgutils.int32_t(number) for number in range(BLOCK // LANES)]
        totals = [cgutils.alloca_once_value(builder, SUMS(None)) for _ in registers]
        with cgutils.for_range(builder, builder.extract_value(weights.shape, 0)) as step:
            four = builder.load(place(values, SUMS.element, step.index), align=1)
            lanes = builder.insert_element(SUMS(None), four, registers[0])
            fours = builder.bitcast(builder.shuffle_vector(lanes, lanes, SUMS(None)), BYTES)
            for register, total in zip(registers, totals, strict=True):
                rows = builder.load(place(weights, ir.ArrayType(BYTES, len(registers)), step.index, register), align=1)
                builder.store(builder.add(builder.load(total), _dot_products(context, builder, fours, rows)), total)
        for register, total in zip(registers, totals, strict=True):
            builder.store(builder.load(total), place(sums, SUMS, register), align=1)

    return types.void(weights, values, sums), emit


@lean_kernel_part
def add_product(matrix: ByteMatrix, values: np.ndarray, totals: np.ndarray, room: np.ndarray, sums: np.ndarray) -> None:
    """Add `matrix` times `values` to `totals`. It uses a byte of `room` a column, and an int32 of `sums` a row."""
    bits = TINY
    for column in range(len(values)):  # positive floats are ordered as their bits are, and this way it vectorises
        bits = max(bits, np.float32(abs(values[column] * matrix.importance[column])).view(np.int32))
    stretch = np.float32(LARGEST_VALUE) / np.int32(bits).view(np.float32)
    for column in range(len(values)):
        room[column] = np.int32(values[column] * matrix.importance[column] * stretch + np.float32(ZERO + 0.5))
    for block in range(len(matrix.weights)):
        _sum_block(matrix.weights[block], room, sums[block * BLOCK :])  # type: ignore[call-arg]
    unit = np.float32(1) / stretch
    for row in range(len(matrix.scales)):
        totals[row] += np.float32(np.int32(sums[row] - matrix.offsets[row])) * matrix.scales[row] * unit


@lean_kernel_part
def _tanh(x: Any) -> Any:
    """Unlike the library's, it vectorises."""
    x = min(max(x, -SATURATED), SATURATED)
    square, (a, b, c, d), (e, f, g, h) = x * x, NUMERATOR, DENOMINATOR
    return x * (a + square * (b + square * (c + square * d))) / (e + square * (f + square * (g + square * h)))


@lean_kernel_part
def _sigmoid(x: Any) -> Any:
    return HALF + HALF * _tanh(HALF * x)


@lean_kernel
def add_scores(
    layers: Direction,
    inputs: np.ndarray,
    lengths: np.ndarray,
    backwards: bool,
    scores: np.ndarray,
    scratch: tuple[np.ndarray, ...],
) -> None:
    """Add one direction's share to the `scores` of texts that lie end to end."""
    gates, state, cell, room, sums = scratch
    units, end = len(state), 0
    for length in lengths:
        end += length
        for unit in range(units):
            cell[unit] = 0
        for step in range(length):
            character = end - 1 - step if backwards else end - length + step
            for gate in range(4 * units):
                gates[gate] = layers.biases[gate]
            add_product(layers.from_input, inputs[character], gates, room, sums)
            if step:
                add_product(layers.from_state, state, gates, room, sums)
            for unit in range(units):
                content = _sigmoid(gates[unit]) * _tanh(gates[2 * units + unit])
                cell[unit] = _sigmoid(gates[units + unit]) * cell[unit] + content
            for unit in range(units):
                state[unit] = _sigmoid(gates[3 * units + unit]) * _tanh(cell[unit])
            add_product(layers.classifier, state, scores[character], room, sums)
