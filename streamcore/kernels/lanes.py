"""Explicit SIMD for Numba: a value of 64 bytes that holds one coordinate of several points.

LLVM's loop vectoriser will not keep a block of accumulators in registers, and that is where a
distance kernel's speed comes from. These intrinsics emit plain LLVM vector code, which is lowered
to whatever the machine has: one AVX-512 register, two of AVX2, four of NEON.

Offsets count elements from the start of a C-ordered array, and are not checked.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.extending import models, register_model

LANE_BYTES = 64
#: The forms of `add_gap`: a squared difference, an absolute one, and a product.
SQUARES, ABSOLUTE, PRODUCTS = None, True, 0
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic
_INDEX = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = LANE_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])


def _repeat(builder: Any, scalar: Any, count: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, count), None)
    first = builder.insert_element(empty, scalar, _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INDEX, count), None))


def _convert(builder: Any, vector: Any, element: Any) -> Any:
    target = ir.VectorType(element, vector.type.count)
    if target == vector.type:
        return vector
    if isinstance(element, ir.IntType):
        return builder.fptosi(vector, target)
    return (builder.fpext if isinstance(element, ir.DoubleType) else builder.fptrunc)(
        vector, target
    )


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}"
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, vectors)


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """The lanes that start at `offset`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        address = _address(context, builder, array, *arguments)
        return builder.load(builder.bitcast(address, pointer), align=1)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write the lanes at `offset`, converted to the array's type."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _convert(builder, arguments[2], context.get_value_type(array.dtype))
        address = _address(context, builder, array, *arguments[:2])
        builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def fill(typing: Any, like: Any, value: Any) -> Any:
    """`value` in every lane, in the type of the array `like`."""
    lanes = Lanes(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeat(builder, context.cast(builder, arguments[1], value, like.dtype), lanes.count)

    return lanes(like, value), emit


@intrinsic
def gather(
    typing: Any, like: Any, rows: Any, offset: Any, stride: Any, origin: Any, unit: Any
) -> Any:
    """`(rows[offset + lane * stride] - origin) * unit`, narrowed only after the subtraction."""
    lanes = Lanes(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, array, start, step, shift, factor = arguments
        address = _address(context, builder, rows, array, start)
        vector = ir.Constant(ir.VectorType(context.get_value_type(rows.dtype), lanes.count), None)
        for lane in range(lanes.count):
            vector = builder.insert_element(vector, builder.load(address), _INDEX(lane))
            address = builder.gep(address, [step])
        vector = _convert(builder, vector, ir.DoubleType())
        vector = builder.fsub(vector, _repeat(builder, shift, lanes.count))
        vector = builder.fmul(vector, _repeat(builder, factor, lanes.count))
        return _convert(builder, vector, context.get_value_type(like.dtype))

    return lanes(like, rows, types.intp, types.intp, types.float64, types.float64), emit


@intrinsic
def add_gap(typing: Any, total: Any, lanes: Any, array: Any, offset: Any, form: Any) -> Any:
    """`total` plus a term in the lanes and `array[offset]`, as `form` says.

    The choice is made by type, at compile time, so the inner loop has no branch.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(_address(context, builder, array, *arguments[2:4]))
        repeated = _repeat(builder, value, lanes.count)
        if isinstance(form, types.Integer):
            return _call(builder, "fmuladd", arguments[1], repeated, arguments[0])
        gap = builder.fsub(arguments[1], repeated)
        if form == types.none:
            return _call(builder, "fmuladd", gap, gap, arguments[0])
        return builder.fadd(arguments[0], _call(builder, "fabs", gap))

    return total(total, lanes, array, types.intp, form), emit


@intrinsic
def if_less(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if left < right else otherwise`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return then(left, right, then, otherwise), emit


@intrinsic
def plus(typing: Any, lanes: Any, array: Any, offset: Any) -> Any:
    """The lanes, each with `array[offset]` added."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(_address(context, builder, array, *arguments[1:]))
        return builder.fadd(arguments[0], _repeat(builder, value, lanes.count))

    return lanes(lanes, array, types.intp), emit


@intrinsic
def add_square(typing: Any, total: Any, left: Any, right: Any, units: Any) -> Any:
    """Lane by lane, `total + ((left - right) * units)²`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        gap = builder.fmul(builder.fsub(*arguments[1:3]), arguments[3])
        return _call(builder, "fmuladd", gap, gap, arguments[0])

    return total(total, left, right, units), emit


@intrinsic
def sum_of(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes, in a fixed order."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, count = arguments[0], lanes.count
        while count := count // 2:
            low, high = (
                builder.shuffle_vector(
                    vector, vector, ir.Constant(ir.VectorType(_INDEX, count), list(half))
                )
                for half in (range(count), range(count, 2 * count))
            )
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, _INDEX(0))

    return lanes.dtype(lanes), emit


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start to bring this element into the cache. An offset past the end is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, *arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INDEX(0), _INDEX(2), _INDEX(1)])

    return types.void(array, types.intp), emit


def _bits(builder: Any, vector: Any) -> Any:
    return builder.bitcast(vector, ir.VectorType(_INDEX, vector.type.count))


@intrinsic
def tagged(typing: Any, lanes: Any, tag: Any, mask: Any) -> Any:
    """float32 lanes with `tag` in place of their bits under `mask`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tags, masks = (
            _repeat(builder, builder.trunc(a, _INDEX), lanes.count) for a in arguments[1:]
        )
        rest = builder.and_(_bits(builder, arguments[0]), builder.not_(masks))
        return builder.bitcast(builder.or_(rest, tags), arguments[0].type)

    return lanes(lanes, types.intp, types.intp), emit


@intrinsic
def least(typing: Any, first: Any, second: Any) -> Any:
    """The lesser of float32 lanes, compared as integers: right unless both are negative."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = (_bits(builder, vector) for vector in arguments)
        return builder.bitcast(_call(builder, "smin", left, right), arguments[0].type)

    return first(first, second), emit


@intrinsic
def store_tags(typing: Any, array: Any, offset: Any, lanes: Any, mask: Any) -> Any:
    """Write the tags of float32 lanes to an int32 array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        masks = _repeat(builder, builder.trunc(arguments[3], _INDEX), lanes.count)
        tags = builder.and_(_bits(builder, arguments[2]), masks)
        address = _address(context, builder, array, *arguments[:2])
        builder.store(tags, builder.bitcast(address, tags.type.as_pointer()), align=1)

    return types.void(array, types.intp, lanes, types.intp), emit
