"""A matrix times a vector in 8 bits, for numba kernels.

Each vector is rounded by its own largest value, so its product depends on nothing else in the batch.
"""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from ...models.kernels import lean_kernel_part

LANES, DEPTH = 8, 4  # one register holds 4 bytes of each of 8 rows
BLOCK = 8 * LANES  # so many rows' sums stay in registers
LARGEST_WEIGHT, LARGEST_VALUE, ZERO = 64, 127, 128  # weights keep 7 bits, as AVX2's sums of two products have only 16
CACHE_LINE = 64
TINY = np.float32(1e-12).view(np.int32)

BYTES, PAIRS, SUMS = (ir.VectorType(ir.IntType(bits), 256 // bits) for bits in (8, 16, 32))


class ByteMatrix(NamedTuple):
    """With rows of zeros up to a whole number of blocks."""

    weights: np.ndarray  # [blocks, columns / DEPTH, BLOCK * DEPTH], in the order in which they are read
    offsets: np.ndarray  # [rows]: the sums for a vector of zeros, as values are unsigned
    scales: np.ndarray  # [rows]

    @classmethod
    def of(cls, matrix: np.ndarray) -> "ByteMatrix":
        matrix = np.pad(matrix, [(0, -len(matrix) % BLOCK), (0, -matrix.shape[1] % DEPTH)])
        scales = np.abs(matrix).max(1).clip(min=1e-12) / np.float32(LARGEST_WEIGHT)
        rounded = np.rint(matrix / scales[:, None]).astype(np.int8)
        ordered = rounded.reshape(len(matrix) // BLOCK, BLOCK, -1, DEPTH).swapaxes(1, 2)
        weights = _aligned(ordered.ravel()).reshape(len(ordered), -1, BLOCK * DEPTH)
        return cls(weights, ZERO * rounded.sum(1, dtype=np.int32), scales)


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
        bits = max(bits, np.float32(abs(values[column])).view(np.int32))
    stretch = np.float32(LARGEST_VALUE) / np.int32(bits).view(np.float32)
    for column in range(len(values)):
        room[column] = np.int32(values[column] * stretch + np.float32(ZERO + 0.5))
    for block in range(len(matrix.weights)):
        _sum_block(matrix.weights[block], room, sums[block * BLOCK :])  # type: ignore[call-arg]
    unit = np.float32(1) / stretch
    for row in range(len(matrix.scales)):
        totals[row] += np.float32(np.int32(sums[row] - matrix.offsets[row])) * matrix.scales[row] * unit
