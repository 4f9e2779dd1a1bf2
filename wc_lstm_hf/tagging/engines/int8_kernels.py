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

DEPTH = 4  # each lane of a register holds so many bytes of one row
BLOCK = 64  # so many rows' sums stay in registers
# AVX2 adds neighbouring products in 16 bits, and the results of two registers are added before they are widened.
# So the four weights of such a sum that have one sign may reach 128 together, after rounding.
MERGED, LARGEST_SUM = 2, 126
LARGEST_VALUE, ZERO = 127, 128
SIDE_BY_SIDE = 16  # so many characters use a block of weights while it is in the nearest cache
CACHE_LINE = 64
TINY = np.float32(1e-12).view(np.int32)
HALF, ONE = np.float32(0.5), np.float32(1)
# Lambert's continued fraction for tanh, which stays within 0.0001 of it up to where it reaches 1.
NUMERATOR = tuple(map(np.float32, (135135, 17325, 378, 1)))
DENOMINATOR = tuple(map(np.float32, (135135, 62370, 3150, 28)))
SATURATED = np.float32(4.97)


class ByteMatrix(NamedTuple):
    """With rows of zeros up to a whole number of blocks."""

    weights: np.ndarray  # [blocks, steps, MERGED * BLOCK * DEPTH], in the order in which they are read
    offsets: np.ndarray  # [rows]: minus the sums for a vector of zeros, as values are unsigned
    scales: np.ndarray  # [rows]
    importance: np.ndarray  # [columns]: moved from the weights to the values, or large ones would drown the others
    biases: np.ndarray  # [rows], or empty if its products are added to what is there

    @classmethod
    def of(cls, matrix: np.ndarray, biases: np.ndarray | None = None) -> "ByteMatrix":
        importance = np.abs(matrix).max(0).clip(min=1e-12)
        matrix = np.pad(matrix / importance, [(0, -len(matrix) % BLOCK), (0, -matrix.shape[1] % (MERGED * DEPTH))])
        fours = matrix.reshape(len(matrix), -1, MERGED, DEPTH // 2, 2)
        largest = np.maximum(*(side.clip(min=0).sum((2, 4)).max((1, 2)) for side in (fours, -fours)))
        scales = largest.clip(min=1e-12) / np.float32(LARGEST_SUM)
        rounded = np.rint(matrix / scales[:, None]).astype(np.int8)
        ordered = rounded.reshape(len(matrix) // BLOCK, BLOCK, -1, DEPTH).swapaxes(1, 2)
        weights = _aligned(ordered).reshape(len(ordered), -1, MERGED * BLOCK * DEPTH)
        biases = np.zeros(0, np.float32) if biases is None else np.pad(biases, (0, len(matrix) - len(biases)))
        return cls(weights, -ZERO * rounded.sum(1, dtype=np.int32), scales, importance, biases)


class Room(NamedTuple):
    """Where the kernels work. Each of the characters that are read side by side has a slot."""

    gates: np.ndarray
    states: np.ndarray
    cells: np.ndarray  # by text, not by slot
    rounded: np.ndarray  # a vector as bytes
    units: np.ndarray  # what 1 stands for there
    places: np.ndarray  # rows of indices, which `add_scores` names

    @classmethod
    def of(cls, width: int, units: int) -> "Room":
        gates = _aligned(np.zeros((SIDE_BY_SIDE, 4 * units + BLOCK), np.float32))
        states, cells = _aligned(np.zeros((2, SIDE_BY_SIDE, units), np.float32))
        rounded = np.zeros((SIDE_BY_SIDE, max(width, units) + MERGED * DEPTH), np.uint8)
        places = np.zeros((6, SIDE_BY_SIDE), np.int64)
        return cls(gates, states, cells, rounded, np.zeros(SIDE_BY_SIDE, np.float32), places)


class Direction(NamedTuple):
    """One LSTM, and the half of the classifier that reads it."""

    from_input: ByteMatrix  # to torch's gates: input, forget, content and output
    from_state: ByteMatrix
    classifier: ByteMatrix


def _aligned(values: np.ndarray) -> np.ndarray:
    """A copy in which no register's load or store crosses a cache line."""
    room = np.empty(values.nbytes + CACHE_LINE, np.uint8)
    copy = np.ndarray(values.shape, values.dtype, room, -room.ctypes.data % CACHE_LINE)
    copy[:] = values
    return copy


def _vector(bits: int, count: int) -> Any:
    return ir.VectorType(ir.IntType(bits), count)


def _plus_dot_products(features: str, builder: Any, total: Any, operands: list[tuple[Any, Any]]) -> Any:
    """Each lane of `total`, plus its unsigned bytes times its signed ones in all `operands`, alike on any CPU."""
    sums = total.type

    def call(name: str, result: Any, *given: Any) -> Any:  # the compiler does not find these instructions by itself
        kind = ir.FunctionType(result, [each.type for each in given])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}"), given)

    if "+avx512vnni" in features or "+avxvnni" in features:
        name = f"avx512.vpdpbusd.{32 * sums.count}"
        return reduce(lambda so_far, each: call(name, sums, so_far, *each), operands, total)
    size = DEPTH * sums.count
    as_bytes = [[builder.bitcast(operand, _vector(8, size)) for operand in each] for each in operands]
    if "+avx2" in features:
        pairs = reduce(builder.add, (call("avx2.pmadd.ub.sw", _vector(16, size // 2), *each) for each in as_bytes))
        return builder.add(total, call("avx2.pmadd.wd", sums, pairs, pairs.type([1] * (size // 2))))
    wide = _vector(32, size)
    each = (builder.mul(builder.zext(values, wide), builder.sext(weights, wide)) for values, weights in as_bytes)
    products, picks = reduce(builder.add, each), (sums(list(range(at, size, DEPTH))) for at in range(DEPTH))
    return reduce(builder.add, (builder.shuffle_vector(products, products, pick) for pick in picks), total)


@intrinsic
def _add_block(_context: Any, matrix: Any, block: Any, vectors: Any) -> Any:
    """Add the products of one `block` of the `matrix` with a tuple of `vectors`, each as `_vector_in` gives it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        features, block = context.codegen().magic_tuple()[-1], arguments[1]
        lanes = 16 if "+avx512vnni" in features else 8
        integers, floats = _vector(32, lanes), ir.VectorType(ir.FloatType(), lanes)

        def unpacked(kind: Any, value: Any) -> Any:
            if hasattr(kind, "types"):  # a tuple
                return list(map(unpacked, kind.types, cgutils.unpack_tuple(builder, value)))
            return context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value

        def places(array: Any, kind: Any, count: int, group: Any) -> list[Any]:
            """Of the items in one `group`, where the array has groups of `count`."""
            groups = builder.bitcast(array.data, ir.ArrayType(kind, count).as_pointer())
            return [builder.gep(groups, [group, cgutils.int32_t(item)]) for item in range(count)]

        def load(*where: Any) -> list[Any]:
            return [builder.load(place, align=1) for place in places(*where)]

        def in_all_lanes(value: Any) -> Any:
            first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, cgutils.int32_t(0))
            return builder.shuffle_vector(first, first, integers(None))

        (weights, offsets, scales, *_), _, vectors = map(unpacked, signature.args, arguments)
        registers, steps = BLOCK // lanes, builder.extract_value(weights.shape, 1)
        # Vectors share each load of weights only where there are registers for all their sums.
        for together in [vectors] if lanes == 16 else [[vector] for vector in vectors]:
            starts = load(offsets, integers, registers, block)
            all_sums = [[cgutils.alloca_once_value(builder, start) for start in starts] for _ in together]
            with cgutils.for_range(builder, steps) as step:
                rows = load(weights, integers, MERGED * registers, builder.add(builder.mul(block, steps), step.index))
                for (rounded, *_), sums in zip(together, all_sums, strict=True):
                    values = list(map(in_all_lanes, load(rounded, integers.element, MERGED, step.index)))
                    for at, total in enumerate(sums):
                        operands = list(zip(values, rows[at::registers], strict=True))
                        builder.store(_plus_dot_products(features, builder, builder.load(total), operands), total)
            factors = load(scales, floats, registers, block)
            for (_, unit, addends, totals), sums in zip(together, all_sums, strict=True):
                before, after = load(addends, floats, registers, block), places(totals, floats, registers, block)
                for total, factor, addend, result in zip(sums, factors, before, after, strict=True):
                    scaled = builder.fmul(builder.sitofp(builder.load(total), floats), factor)
                    builder.store(builder.fadd(addend, builder.fmul(scaled, in_all_lanes(unit))), result, align=1)

    return types.void(matrix, types.int64, vectors), emit


@lean_kernel_part
def add_products(
    matrix: ByteMatrix, values: np.ndarray, sources: Any, totals: np.ndarray, targets: Any, slots: range, room: Room
) -> None:
    """For each of the `slots`, add `matrix` times its source among `values` to its target among `totals`.

    A matrix with biases starts from those, and overwrites the target.
    """
    for slot in slots:
        bits, source = TINY, sources[slot]
        for column in range(values.shape[1]):  # positive floats are ordered as their bits are, and so it vectorises
            bits = max(bits, np.float32(abs(values[source, column] * matrix.importance[column])).view(np.int32))
        stretch = np.float32(LARGEST_VALUE) / np.int32(bits).view(np.float32)
        for column in range(values.shape[1]):
            value = values[source, column] * matrix.importance[column] * stretch
            room.rounded[slot, column] = np.int32(value + np.float32(ZERO + 0.5))
        room.units[slot] = ONE / stretch

    def vector_in(slot: int) -> Any:
        target = totals[targets[slot]]
        return room.rounded[slot], room.units[slot], matrix.biases if len(matrix.biases) else target, target

    for block in range(len(matrix.weights)):
        for slot in range(slots.start, slots.stop - 3, 4):
            four = vector_in(slot), vector_in(slot + 1), vector_in(slot + 2), vector_in(slot + 3)
            _add_block(matrix, block, four)  # type: ignore[call-arg]
        for slot in range(slots.stop - len(slots) % 4, slots.stop):
            _add_block(matrix, block, (vector_in(slot),))  # type: ignore[call-arg]


@lean_kernel_part
def _tanh(x: Any) -> tuple[Any, Any]:
    """As a fraction, so that several share one slow division. Unlike the library's, it vectorises."""
    x = min(max(x, -SATURATED), SATURATED)
    square, (a, b, c, d), (e, f, g, h) = x * x, NUMERATOR, DENOMINATOR
    return x * (a + square * (b + square * (c + square * d))), e + square * (f + square * (g + square * h))


@lean_kernel_part
def _gated(gate: Any, numerator: Any, denominator: Any) -> Any:
    """The sigmoid of `gate`, times a fraction."""
    above, below = _tanh(HALF * gate)
    return HALF * (above + below) * numerator / (below * denominator)


@lean_kernel_part
def _advance(gates: np.ndarray, cell: np.ndarray, state: np.ndarray, is_first: bool) -> None:
    units = len(cell)
    for unit in range(units):
        kept = _gated(gates[units + unit], np.float32(0) if is_first else cell[unit], ONE)
        cell[unit] = kept + _gated(gates[unit], *_tanh(gates[2 * units + unit]))
    for unit in range(units):
        state[unit] = _gated(gates[3 * units + unit], *_tanh(cell[unit]))


@lean_kernel
def add_scores(
    layers: Direction, inputs: np.ndarray, bounds: np.ndarray, backwards: bool, scores: np.ndarray, room: Room
) -> None:
    """Add one direction's share to the `scores` of texts that lie end to end."""
    gates, states, cells, _, _, places = room
    own, texts, characters, before = places[0], places[1], places[2], places[3]  # for each slot
    latest, ends = places[4], places[5]  # each text's last slot, and where each step's slots end
    for first in range(0, len(bounds) - 1, SIDE_BY_SIDE):
        group = min(SIDE_BY_SIDE, len(bounds) - 1 - first)
        ahead, step, count = SIDE_BY_SIDE // group, 0, 1  # few texts fill the slots with their next characters
        while count:
            count = 0
            for later in range(ahead):
                for text in range(group):
                    start, end = bounds[first + text], bounds[first + text + 1]
                    if step + later < end - start:
                        characters[count] = end - 1 - step - later if backwards else start + step + later
                        own[count], texts[count], before[count], latest[text] = count, text, latest[text], count
                        count += 1
                ends[later] = count
            add_products(layers.from_input, inputs, characters, gates, own, range(count), room)
            for later in range(ahead):
                slots = range(ends[later - 1] if later else 0, ends[later])
                if step + later:
                    add_products(layers.from_state, states, before, gates, own, slots, room)
                for slot in slots:
                    _advance(gates[slot], cells[texts[slot]], states[slot], step + later == 0)
            add_products(layers.classifier, states, own, scores, characters, range(count), room)
            step += ahead
