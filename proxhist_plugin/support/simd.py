"""Short vectors as values inside numba kernels.

Sixteen colors fit two AVX2 registers, but LLVM rarely vectorizes a loop that short by itself.
`load(array, offset, 16)` gives a value on which `+ - * /` work lane by lane, also with a scalar.
LLVM lowers it to whatever the processor has. Offsets count elements from the start of a
C-contiguous array, and nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_intrinsic: Any = intrinsic  # numba's own hints make callers pass the typing context


class Vector(types.Type):
    """The numba type of `count` lanes of `dtype`."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(name=f"Vector({dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.count))


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, lanes: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), lanes.as_pointer())


def _shuffle(builder: Any, value: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(value, value, mask)


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    """`value` as `vector`: itself, or a scalar in every lane."""
    if isinstance(kind, Vector):
        return value
    lanes = ir.Constant(context.get_value_type(vector), ir.Undefined)
    scalar = context.cast(builder, value, kind, vector.dtype)
    first = builder.insert_element(lanes, scalar, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * vector.count)


def _call(builder: Any, name: str, *values: Any) -> Any:
    """An LLVM intrinsic on float vectors."""
    lanes = values[0].type
    suffix = f"v{lanes.count}f{64 if isinstance(lanes.element, ir.DoubleType) else 32}"
    signature = ir.FunctionType(lanes, [lanes] * len(values))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


@_intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, offset: Any, count: Any) -> Any:
    """`count` elements of `array`; `count` is a constant."""
    if not isinstance(count, types.IntegerLiteral) or array.layout != "C":
        return None
    vector = Vector(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = context.get_value_type(vector)
        address = _address(context, builder, array, args[0], args[1], lanes)
        return builder.load(address, align=1, typ=lanes)

    return vector(array, types.intp, count), generate


@_intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write `vector` into an array of its own dtype."""
    if array.dtype != vector.dtype or array.layout != "C":
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], args[2].type)
        builder.store(args[2], address, align=1)

    return types.void(array, types.intp, vector), generate


@_intrinsic(prefer_literal=True)
def splat(typing: Any, value: Any, count: Any) -> Any:
    """`value` in each of `count` lanes."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    vector = Vector(types.unliteral(value), count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _spread(context, builder, args[0], value, vector)

    return vector(value, count), generate


@_intrinsic
def convert(typing: Any, vector: Any, dtype: Any) -> Any:
    """Each lane as `dtype`, as C casts it. Integers are taken to fit 31 bits on the way."""
    source, result = vector.dtype, Vector(dtype.instance_type, vector.count)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, lanes = args[0], context.get_value_type(result)
        words = ir.VectorType(ir.IntType(32), vector.count)
        if isinstance(source, types.Float):
            if isinstance(result.dtype, types.Float):
                wider = result.dtype.bitwidth > source.bitwidth
                return builder.fpext(value, lanes) if wider else builder.fptrunc(value, lanes)
            value = builder.fptosi(value, words)
        elif source.bitwidth < 32:
            value = builder.sext(value, words) if source.signed else builder.zext(value, words)
        if isinstance(result.dtype, types.Float):
            return builder.sitofp(value, lanes)
        return builder.trunc(value, lanes)

    return result(vector, dtype), generate


@_intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the float lanes, folded in halves: the same order on every processor."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[0]
        while (half := value.type.count // 2) > 0:
            low, high = (list(range(start, start + half)) for start in (0, half))
            value = builder.fadd(_shuffle(builder, value, low), _shuffle(builder, value, high))
        return builder.extract_element(value, ir.IntType(32)(0))

    return vector.dtype(vector), generate


def _lanewise(emit: Callable[..., Any], arity: int) -> Any:
    """An intrinsic of vectors of one type, or scalars, from `emit(builder, is_float, *values)`."""

    def resolve(*kinds: Any) -> Any:
        (vector,) = {kind for kind in kinds if isinstance(kind, Vector)}

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pairs = zip(args, kinds, strict=True)
            values = [_spread(context, builder, value, kind, vector) for value, kind in pairs]
            return emit(builder, isinstance(vector.dtype, types.Float), *values)

        return vector(*kinds), generate

    definitions: list[Any] = [
        lambda typing, a: resolve(a),
        lambda typing, a, b: resolve(a, b),
        lambda typing, a, b, c: resolve(a, b, c),
        lambda typing, a, b, c, d: resolve(a, b, c, d),
    ]
    return intrinsic(definitions[arity - 1])


def _if_less(builder: Any, is_float: bool, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    compare = builder.fcmp_ordered if is_float else builder.icmp_unsigned
    return builder.select(compare("<", a, b), then, otherwise)


if_less = _lanewise(_if_less, 4)  # if_less(a, b, then, otherwise); integers count as unsigned
minimum = _lanewise(lambda builder, is_float, a, b: _if_less(builder, is_float, a, b, a, b), 2)
maximum = _lanewise(lambda builder, is_float, a, b: _if_less(builder, is_float, b, a, a, b), 2)
sqrt = _lanewise(lambda builder, _, a: _call(builder, "sqrt", a), 1)
absolute = _lanewise(lambda builder, _, a: _call(builder, "fabs", a), 1)
muladd = _lanewise(lambda builder, _, a, b, c: _call(builder, "fmuladd", a, b, c), 3)  # a * b + c


def _define(operators: tuple[Any, ...], on_floats: str, on_integers: str) -> None:
    function = _lanewise(
        lambda builder, is_float, a, b: getattr(builder, on_floats if is_float else on_integers)(
            a, b
        ),
        2,
    )

    def choose(a: Any, b: Any) -> Any:
        if isinstance(a, Vector) or isinstance(b, Vector):
            return lambda a, b: function(a, b)
        return None

    for symbol in operators:
        overload(symbol, strict=False)(choose)


_define((operator.add, operator.iadd), "fadd", "add")
_define((operator.sub, operator.isub), "fsub", "sub")
_define((operator.mul, operator.imul), "fmul", "mul")
_define((operator.truediv, operator.itruediv), "fdiv", "udiv")
