"""Sixteen floats as one value, and bare pointers, for loops that LLVM does not keep in registers by itself.

LLVM splits the value into whatever vectors the processor has. A pointer does not keep its array alive,
so kernels take pointers only to their arguments.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
Pointer = Any  # exists only inside kernels

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _order(indices: Any) -> ir.Constant:
    return ir.Constant(ir.VectorType(_INT, len(indices)), list(indices))


def _address(builder: Any, start: Any, offset: Any, vector: ir.VectorType = _VECTOR) -> Any:
    return builder.bitcast(builder.gep(start, [offset]), vector.as_pointer())


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Lanes as they are; a number in every lane."""
    if kind == _lanes:
        return value
    blank = ir.Constant(_VECTOR, ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, kind, types.float32), _INT(0))
    return builder.shuffle_vector(first, blank, _order([0] * WIDTH))


def _intrinsic(function: Callable[..., Any]) -> Any:
    return intrinsic(function)


@_intrinsic
def pointer(typing: Any, array: Any) -> Any:
    """The first element of a contiguous array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return (types.CPointer(array.dtype)(array), build) if array.layout == "C" else None


@_intrinsic
def skip(typing: Any, start: Any, count: Any) -> Any:
    """The pointer `count` elements further on."""
    return start(start, types.intp), lambda context, builder, signature, given: builder.gep(
        given[0], given[1:]
    )


@_intrinsic
def load(typing: Any, start: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(builder, *arguments), align=4)

    return _lanes(start, types.intp), build


@_intrinsic
def store(typing: Any, start: Any, offset: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(
            _spread(context, builder, arguments[2], value), _address(builder, *arguments[:2]), align=4
        )

    return types.void(start, types.intp, value), build


@_intrinsic
def spread(typing: Any, number: Any) -> Any:
    return _lanes(number), lambda context, builder, signature, given: _spread(
        context, builder, given[0], number
    )


@_intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (sums,) = arguments
        while (half := sums.type.count // 2) > 0:
            halves = (builder.shuffle_vector(sums, sums, _order(range(at, at + half))) for at in (0, half))
            sums = builder.fadd(*halves)
        return builder.extract_element(sums, _INT(0))

    return types.float32(_lanes), build


@_intrinsic
def below(typing: Any, value: Any, limit: Any) -> Any:
    """One bit for each lane that is less than the limit."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        less = builder.fcmp_ordered("<", arguments[0], _spread(context, builder, arguments[1], limit))
        return builder.zext(builder.bitcast(less, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(_lanes, limit), build


@_intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, given: builder.ctpop(given[0])


@_intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, given: builder.cttz(given[0], cgutils.true_bit)


@_intrinsic
def transpose_block(typing: Any, target: Any, target_step: Any, source: Any, source_step: Any) -> Any:
    """Transpose 8 × 8 floats. The steps are those from row to row."""
    eight = ir.VectorType(_FLOAT, 8)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def row(start: Any, step: Any, index: int) -> Any:
            return _address(builder, start, builder.mul(step, step.type(index)), eight)

        rows = [builder.load(row(arguments[2], arguments[3], i), align=4) for i in range(8)]
        for bit in (1, 2, 4):
            upper = _order([j + 8 - bit if j & bit else j for j in range(8)])
            lower = _order([j + 8 if j & bit else j + bit for j in range(8)])
            rows = [
                builder.shuffle_vector(rows[i & ~bit], rows[i | bit], lower if i & bit else upper)
                for i in range(8)
            ]
        for i in range(8):
            builder.store(rows[i], row(arguments[0], arguments[1], i), align=4)

    return types.void(target, types.intp, source, types.intp), build


def _lanewise(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    @_intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            spread = (
                _spread(context, builder, *pair) for pair in zip(arguments, signature.args, strict=True)
            )
            return instruction(builder, *spread)

        return _lanes(left, right), build

    return apply


def _teach(operators: tuple[Any, ...], name: str) -> None:
    apply = _lanewise(lambda builder, left, right: getattr(builder, name)(left, right, flags=("contract",)))

    def choose(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if _lanes in (left, right) else None

    for each in operators:
        overload(each, strict=False)(choose)


_teach((operator.add, operator.iadd), "fadd")
_teach((operator.sub, operator.isub), "fsub")
_teach((operator.mul, operator.imul), "fmul")
_teach((operator.truediv,), "fdiv")
larger = _lanewise(
    lambda builder, left, right: builder.select(builder.fcmp_ordered(">", left, right), left, right)
)
smaller = _lanewise(
    lambda builder, left, right: builder.select(builder.fcmp_ordered("<", left, right), left, right)
)
