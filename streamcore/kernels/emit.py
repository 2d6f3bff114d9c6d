"""Pieces of LLVM vector code, for the intrinsics."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

from .lazy import Lazy, lazy_module

cgutils, types = lazy_module("numba.core.cgutils"), lazy_module("numba.core.types")
INDEX = ir.IntType(32)
HAS_AVX512: bool = _multiarray_umath.__cpu_features__.get("AVX512F", False)


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return Lazy(lambda: lazy_module("numba.extending").intrinsic(definition))


def address_of(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])


def repeat(builder: Any, scalar: Any, count: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, count), None)
    first = builder.insert_element(empty, scalar, INDEX(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(INDEX, count), None))


def convert(builder: Any, vector: Any, element: Any) -> Any:
    target = ir.VectorType(element, vector.type.count)
    if target == vector.type:
        return vector
    if isinstance(element, ir.IntType):
        return builder.fptosi(vector, target)
    return (builder.fpext if isinstance(element, ir.DoubleType) else builder.fptrunc)(
        vector, target
    )


def call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}"
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, vectors)
