"""Intrinsics on a group of float32 lanes: the running sums for as many centres as fit in registers."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, codegen, types
from numba.core.types.containers import UniTuple

from .emit import INDEX, address_of, call, intrinsic, repeat

#: Eight or more independent multiply-adds hide their latency. Without AVX-512 each sum takes
#: several registers, and eight sums would spill.
GROUP = 8 if "+avx512f" in codegen.get_host_cpu_features() else 4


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

    return UniTuple(lanes, GROUP)(lanes, array, types.intp), emit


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
