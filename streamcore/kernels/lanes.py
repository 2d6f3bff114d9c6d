"""Explicit SIMD for Numba: a value of 64 bytes that holds one coordinate of several points.

LLVM's loop vectoriser will not keep a block of accumulators in registers, and that is where a
distance kernel's speed comes from. These intrinsics emit plain LLVM vector code, which is lowered
to whatever the machine has: one AVX-512 register, two of AVX2, four of NEON.

Offsets count elements from the start of a C-ordered array, and are not checked.
"""

from typing import Any

from llvmlite import ir

from .emit import INDEX, address_of, call, cgutils, convert, intrinsic, repeat, types

LANE_BYTES = 64
#: How far ahead to prefetch, so that memory answers in time.
AHEAD_BYTES = 4096
#: The forms of `add_gap`: a squared difference and an absolute one.
SQUARES, ABSOLUTE = None, True


def Lanes(dtype: Any) -> Any:
    from .lanes_type import LanesType  # It imports Numba.

    return LanesType(dtype, LANE_BYTES * 8 // dtype.bitwidth)


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """The lanes that start at `offset`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        address = address_of(context, builder, array, *arguments)
        return builder.load(builder.bitcast(address, pointer), align=1)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write the lanes at `offset`, converted to the array's type."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = convert(builder, arguments[2], context.get_value_type(array.dtype))
        address = address_of(context, builder, array, *arguments[:2])
        builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def store_far(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write the lanes past the cache, to an aligned `offset`. `fence` must follow the last."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = address_of(context, builder, array, *arguments[:2])
        pointer = builder.bitcast(address, arguments[2].type.as_pointer())
        written = builder.store(arguments[2], pointer, align=LANE_BYTES)
        written.set_metadata("nontemporal", builder.module.add_metadata([INDEX(1)]))

    return types.void(array, types.intp, lanes), emit


@intrinsic
def fence(typing: Any) -> Any:
    """Make all stores so far visible to other threads."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.fence("seq_cst")

    return types.void(), emit


@intrinsic
def fill(typing: Any, like: Any, value: Any) -> Any:
    """`value` in every lane, in the type of the array `like`."""
    lanes = Lanes(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return repeat(builder, context.cast(builder, arguments[1], value, like.dtype), lanes.count)

    return lanes(like, value), emit


@intrinsic
def gather(
    typing: Any, like: Any, rows: Any, offset: Any, stride: Any, origin: Any, unit: Any
) -> Any:
    """`(rows[offset + lane * stride] - origin) * unit`, narrowed only after the subtraction."""
    lanes = Lanes(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, array, start, step, shift, factor = arguments
        address = address_of(context, builder, rows, array, start)
        vector = ir.Constant(ir.VectorType(context.get_value_type(rows.dtype), lanes.count), None)
        for lane in range(lanes.count):
            vector = builder.insert_element(vector, builder.load(address), INDEX(lane))
            address = builder.gep(address, [step])
        vector = convert(builder, vector, ir.DoubleType())
        vector = builder.fsub(vector, repeat(builder, shift, lanes.count))
        vector = builder.fmul(vector, repeat(builder, factor, lanes.count))
        return convert(builder, vector, context.get_value_type(like.dtype))

    return lanes(like, rows, types.intp, types.intp, types.float64, types.float64), emit


@intrinsic
def add_gap(typing: Any, total: Any, lanes: Any, array: Any, offset: Any, form: Any) -> Any:
    """`total` plus a term in the lanes and `array[offset]`, as `form` says.

    The choice is made by type, at compile time, so the inner loop has no branch.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(address_of(context, builder, array, *arguments[2:4]))
        repeated = repeat(builder, value, lanes.count)
        gap = builder.fsub(arguments[1], repeated)
        if form == types.none:
            return call(builder, "fmuladd", gap, gap, arguments[0])
        return builder.fadd(arguments[0], call(builder, "fabs", gap))

    return total(total, lanes, array, types.intp, form), emit


@intrinsic
def add_product(typing: Any, total: Any, lanes: Any, array: Any, offset: Any) -> Any:
    """`total` plus the lanes times `array[offset]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(address_of(context, builder, array, *arguments[2:]))
        repeated = repeat(builder, value, lanes.count)
        return call(builder, "fmuladd", arguments[1], repeated, arguments[0])

    return total(total, lanes, array, types.intp), emit


@intrinsic
def if_less(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if left < right else otherwise`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return then(left, right, then, otherwise), emit


@intrinsic
def are_all_above(typing: Any, lanes: Any, limit: Any) -> Any:
    """False where a lane or the limit is NaN."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        limits = repeat(
            builder, context.cast(builder, arguments[1], limit, lanes.dtype), lanes.count
        )
        bits = ir.IntType(lanes.count)
        above = builder.bitcast(builder.fcmp_ordered(">", arguments[0], limits), bits)
        return builder.icmp_signed("==", above, bits(-1))

    return types.boolean(lanes, limit), emit


@intrinsic
def add_square(typing: Any, total: Any, left: Any, right: Any, units: Any) -> Any:
    """Lane by lane, `total + ((left - right) * units)²`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        gap = builder.fmul(builder.fsub(*arguments[1:3]), arguments[3])
        return call(builder, "fmuladd", gap, gap, arguments[0])

    return total(total, left, right, units), emit


@intrinsic
def sum_of(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes, in a fixed order."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, count = arguments[0], lanes.count
        while count := count // 2:
            low, high = (
                builder.shuffle_vector(
                    vector, vector, ir.Constant(ir.VectorType(INDEX, count), list(half))
                )
                for half in (range(count), range(count, 2 * count))
            )
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, INDEX(0))

    return lanes.dtype(lanes), emit


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start to bring this element into the cache. An offset past the end is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(
            address_of(context, builder, array, *arguments), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, INDEX, INDEX, INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, INDEX(0), INDEX(2), INDEX(1)])

    return types.void(array, types.intp), emit
