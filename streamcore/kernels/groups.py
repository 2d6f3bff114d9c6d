"""Intrinsics on a group of float32 lanes: the running sums for as many centres as fit in registers."""

from typing import Any

from llvmlite import ir

from .emit import HAS_AVX512, INDEX, address_of, call, cgutils, convert, intrinsic, repeat, types

LANES = 16
#: Two groups are at work at once, which hides the latency of a multiply-add. Without AVX-512 each
#: sum takes several registers, and more would spill.
GROUP = 8 if HAS_AVX512 else 2


def _terms(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, count: int) -> Any:
    first = address_of(context, builder, array_type, array, offset)
    for slot in range(GROUP):
        yield repeat(builder, builder.load(builder.gep(first, [INDEX(slot)])), count)


def _bits(builder: Any, vector: Any) -> Any:
    return builder.bitcast(vector, ir.VectorType(INDEX, vector.type.count))


@intrinsic
def start_group(typing: Any, lanes: Any, array: Any, offset: Any) -> Any:
    """The lanes plus each of the values from `array[offset]` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        terms = _terms(context, builder, array, arguments[1], arguments[2], lanes.count)
        return cgutils.pack_array(builder, [builder.fadd(arguments[0], term) for term in terms])

    return types.UniTuple(lanes, GROUP)(lanes, array, types.intp), emit


@intrinsic
def add_products(typing: Any, group: Any, lanes: Any, array: Any, offset: Any) -> Any:
    """Each sum plus the lanes times its own one of the values from `array[offset]` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        terms = _terms(context, builder, array, arguments[2], arguments[3], lanes.count)
        pairs = zip(cgutils.unpack_tuple(builder, arguments[0]), terms, strict=True)
        return cgutils.pack_array(
            builder, [call(builder, "fmuladd", arguments[1], term, total) for total, term in pairs]
        )

    return group(group, lanes, array, types.intp), emit


@intrinsic
def least_tagged(typing: Any, best: Any, group: Any, first_tag: Any, mask: Any) -> Any:
    """The least of `best` and the sums, each sum with its tag in place of its bits under `mask`.

    They are compared as integers, which is right unless both are negative.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tags, masks = (repeat(builder, builder.trunc(a, INDEX), best.count) for a in arguments[2:])
        rest, least = builder.not_(masks), None
        for slot, total in enumerate(cgutils.unpack_tuple(builder, arguments[1])):
            tagged = builder.and_(_bits(builder, total), rest)
            tagged = builder.or_(tagged, repeat(builder, INDEX(slot), best.count))
            least = tagged if least is None else call(builder, "smin", least, tagged)
        least = call(builder, "smin", _bits(builder, arguments[0]), builder.or_(least, tags))
        return builder.bitcast(least, arguments[0].type)

    return best(best, group, types.intp, types.intp), emit


@intrinsic
def store_tags(typing: Any, array: Any, offset: Any, lanes: Any, mask: Any) -> Any:
    """Write the lanes' tags to an int32 array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        masks = repeat(builder, builder.trunc(arguments[3], INDEX), lanes.count)
        tags = builder.and_(_bits(builder, arguments[2]), masks)
        address = address_of(context, builder, array, *arguments[:2])
        builder.store(tags, builder.bitcast(address, tags.type.as_pointer()), align=1)

    return types.void(array, types.intp, lanes, types.intp), emit


@intrinsic
def transpose(
    typing: Any, tiles: Any, at: Any, rows: Any, offset: Any, axis: Any, shifts: Any
) -> Any:
    """Write 16 axes of 16 `rows`, as `(rows - origin) * units`, to as many rows of `tiles`.

    `shifts` is the origin and then the units. `at` and `offset` are where the first value goes, and
    where the first row starts.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.VectorType(context.get_value_type(rows.dtype), LANES)
        narrow = ir.VectorType(ir.FloatType(), LANES)

        def addresses(kind: Any, array: Any, first: Any, vector: Any, count: int) -> Any:
            step = builder.extract_value(context.make_array(kind)(context, builder, array).shape, 1)
            address = address_of(context, builder, kind, array, first)
            for _ in range(count):
                yield builder.bitcast(address, vector.as_pointer())
                address = builder.gep(address, [step])

        def loaded(kind: Any, array: Any, first: Any, count: int) -> Any:
            return [builder.load(a, align=1) for a in addresses(kind, array, first, wide, count)]

        origin, units = loaded(shifts, arguments[5], arguments[4], 2)
        block = [
            convert(builder, builder.fmul(builder.fsub(row, origin), units), ir.FloatType())
            for row in loaded(rows, arguments[2], builder.add(*arguments[3:5]), LANES)
        ]
        for span in (1, 2, 4, 8):  # Swap the off-diagonal parts of ever larger squares.
            low = [LANES + lane - span if lane & span else lane for lane in range(LANES)]
            masks = [
                ir.Constant(ir.VectorType(INDEX, LANES), [i + j for i in low]) for j in (0, span)
            ]
            block = [
                builder.shuffle_vector(block[row & ~span], block[row | span], masks[row & span > 0])
                for row in range(LANES)
            ]
        for row, address in zip(
            block, addresses(tiles, arguments[0], arguments[1], narrow, LANES), strict=True
        ):
            builder.store(row, address, align=1)

    return types.void(tiles, types.intp, rows, types.intp, types.intp, shifts), emit
