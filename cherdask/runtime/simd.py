"""Explicit vectors for numba kernels.

A vector has a power of two of lanes, and LLVM maps it to whatever registers the CPU has. Arithmetic,
comparisons, `&` and `|` work lane by lane, and a scalar operand is copied to every lane. Only `multiply_add` is
fused, and nothing is reordered, so all CPUs round the rest alike. Indices are not checked: pad arrays with `padded`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

intrinsic: Any = extending.intrinsic  # Its type hints count the typing context as an argument.

CACHE_LINE = 64
_INDEX = ir.IntType(32)
_ARITHMETIC = {operator.add: "add", operator.sub: "sub", operator.mul: "mul", operator.truediv: "div"}
_BITWISE = {operator.and_: "and_", operator.or_: "or_"}
_COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.eq: "==", operator.ge: ">="}


def padded(shape: tuple[int, ...], dtype: type, lanes: int) -> np.ndarray:
    """Zeros that start on a cache line, with the last axis rounded up to whole vectors."""
    shape = (*shape[:-1], -(-shape[-1] // lanes) * lanes)
    memory = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % CACHE_LINE)


class Vector(types.Type):
    """Lanes of floats, unsigned integers or booleans."""

    def __init__(self, dtype: types.Type, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


class _Emitter:
    """Writes the instructions of one operation."""

    def __init__(self, context: Any, builder: ir.IRBuilder, signature: Any, values: tuple) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.types = signature.args
        self.result = context.get_value_type(signature.return_type)

    def scalar(self, position: int, dtype: types.Type) -> ir.Value:
        return self.context.cast(self.builder, self.values[position], self.types[position], dtype)

    def vector(self, position: int, like: Vector) -> ir.Value:
        if isinstance(self.types[position], Vector):
            return self.values[position]
        return self.spread(self.scalar(position, like.dtype), like.lanes)

    def spread(self, scalar: ir.Value, lanes: int) -> ir.Value:
        single = self.builder.insert_element(ir.VectorType(scalar.type, lanes)(ir.Undefined), scalar, _INDEX(0))
        return self.pick(single, [0] * lanes)

    def call(self, operation: str, *operands: ir.Value, suffix: str = "") -> ir.Value:
        """One of LLVM's own functions, which returns a vector of floats."""
        name = f"llvm.{operation}.v{self.result.count}{self.result.element.intrinsic_name}{suffix}"
        kind = ir.FunctionType(self.result, [operand.type for operand in operands])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), operands)

    def pick(self, value: ir.Value, lanes: range | list[int]) -> ir.Value:
        return self.builder.shuffle_vector(value, value, ir.VectorType(_INDEX, len(lanes))(list(lanes)))

    def address(self, vector: Vector) -> ir.Value:
        """Where the first argument, an array, has the element that the second one indexes."""
        array = self.context.make_array(self.types[0])(self.context, self.builder, self.values[0])
        kinds, parts = [self.types[1]], [self.values[1]]
        if isinstance(kinds[0], types.BaseTuple):
            kinds, parts = list(self.types[1]), cgutils.unpack_tuple(self.builder, parts[0])
        index = [self.context.cast(self.builder, *part, types.intp) for part in zip(parts, kinds, strict=True)]
        pointer = cgutils.get_item_pointer(self.context, self.builder, self.types[0], array, index)
        return self.builder.bitcast(pointer, self.context.get_value_type(vector).as_pointer())

    def apply(self, operation: Callable, dtype: types.Type, left: ir.Value, right: ir.Value) -> ir.Value:
        floats = isinstance(dtype, types.Float)
        if operation in (min, max):
            first = self.apply(operator.lt, dtype, *((left, right) if operation is min else (right, left)))
            return self.builder.select(first, left, right)
        if operation in _COMPARISONS:
            compare = self.builder.fcmp_ordered if floats else self.builder.icmp_unsigned
            return compare(_COMPARISONS[operation], left, right)
        return getattr(self.builder, "f" * floats + (_ARITHMETIC | _BITWISE)[operation])(left, right)

    def lanewise(self, operation: Callable) -> ir.Value:
        vector = self.types[0]
        return self.apply(operation, vector.dtype, self.values[0], self.vector(1, vector))

    def packed(self) -> ir.Value:
        one_per_lane = self.builder.bitcast(self.values[0], ir.IntType(self.types[0].lanes))
        return self.builder.zext(one_per_lane, self.result)

    def fold(self, operation: Callable) -> ir.Value:
        value = self.values[0]
        while (half := value.type.count // 2) > 0:
            halves = self.pick(value, range(half)), self.pick(value, range(half, 2 * half))
            value = self.apply(operation, self.types[0].dtype, *halves)
        return self.builder.extract_element(value, _INDEX(0))


def _emit(instructions: Callable[[_Emitter], Any]) -> Callable:
    return lambda *arguments: instructions(_Emitter(*arguments))


def _define(operation: Callable) -> None:
    @infer_global(operation)
    class Typing(AbstractTemplate):
        def generic(self, operands: tuple, _: dict) -> Any:
            left = operands[0]
            if not isinstance(left, Vector):
                return None
            return (Vector(types.boolean, left.lanes) if operation in _COMPARISONS else left)(*operands)

    for right in (Vector, types.Number):
        lower_builtin(operation, Vector, right)(_emit(lambda e: e.lanewise(operation)))


for _operation in _ARITHMETIC | _BITWISE | _COMPARISONS:
    _define(_operation)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The `lanes` elements from `array[index]` on. Here and below, `lanes` is a constant."""
    vector = Vector(array.dtype, lanes.literal_value)
    return vector(array, index, lanes), _emit(lambda e: e.builder.load(e.address(vector), align=1))


@intrinsic(prefer_literal=True)
def load_until(_: Any, array: Any, start: Any, stop: Any, lanes: Any) -> Any:
    """As `load` from a row that is not padded: lanes from `stop` on are 0, and their memory is not read."""
    vector = Vector(array.dtype, lanes.literal_value)

    def masked(e: _Emitter) -> ir.Value:
        left = e.builder.trunc(e.builder.sub(e.scalar(2, types.intp), e.scalar(1, types.intp)), _INDEX)
        numbers = ir.VectorType(_INDEX, vector.lanes)(list(range(vector.lanes)))
        mask = e.builder.icmp_signed("<", numbers, e.spread(left, vector.lanes))
        return e.call("masked.load", e.address(vector), _INDEX(1), mask, e.result(None), suffix=".p0")

    return (vector(array, start, stop, lanes), _emit(masked)) if array.is_c_contig else None


@intrinsic
def look_up(_: Any, table: Any, places: Any) -> Any:
    """`table[int(place)]` for each lane of floats."""

    def each_lane(e: _Emitter) -> ir.Value:
        data, found = e.context.make_array(table)(e.context, e.builder, e.values[0]).data, e.result(ir.Undefined)
        numbers = e.builder.fptosi(e.values[1], ir.VectorType(_INDEX, places.lanes))
        for number in map(_INDEX, range(places.lanes)):
            value = e.builder.load(e.builder.gep(data, [e.builder.extract_element(numbers, number)]))
            found = e.builder.insert_element(found, value, number)
        return found

    return (Vector(table.dtype, places.lanes)(table, places), _emit(each_lane)) if table.is_c_contig else None


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write the lanes from `array[index]` on."""

    def write(e: _Emitter) -> ir.Value:
        e.builder.store(e.values[2], e.address(vector), align=1)
        return e.context.get_dummy_value()

    return types.none(array, index, vector), _emit(write)


@intrinsic(prefer_literal=True)
def full(_: Any, lanes: Any, value: Any) -> Any:
    """The value in every lane."""
    vector = Vector(types.unliteral(value), lanes.literal_value)
    return vector(lanes, value), _emit(lambda e: e.vector(1, vector))


@intrinsic(prefer_literal=True)
def arange(_: Any, lanes: Any) -> Any:
    """0, 1, 2 and so on, as uint32."""
    numbers = list(range(lanes.literal_value))
    return Vector(types.uint32, len(numbers))(lanes), _emit(lambda e: e.result(numbers))


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes where the mask holds, and `other` elsewhere. One of the two may be a scalar."""
    vector = chosen if isinstance(chosen, Vector) else other
    select = _emit(lambda e: e.builder.select(e.values[0], e.vector(1, vector), e.vector(2, vector)))
    return vector(mask, chosen, other), select


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """left × right + addend, fused where the CPU can, so the last bit depends on the CPU."""

    def fused(e: _Emitter) -> ir.Value:
        product = e.builder.fmul(e.values[0], e.vector(1, left), flags=["contract"])
        return e.builder.fadd(product, e.values[2], flags=["contract"])

    return left(left, right, addend), _emit(fused)


@intrinsic
def minimum(_: Any, left: Any, right: Any) -> Any:
    return left(left, right), _emit(lambda e: e.lanewise(min))


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    return left(left, right), _emit(lambda e: e.lanewise(max))


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    return vector(vector), _emit(lambda e: e.call("sqrt", *e.values))


@intrinsic
def floor(_: Any, vector: Any) -> Any:
    return vector(vector), _emit(lambda e: e.call("floor", *e.values))


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""
    return vector.dtype(vector), _emit(lambda e: e.fold(operator.add))


@intrinsic
def smallest(_: Any, vector: Any) -> Any:
    """The least of the lanes."""
    return vector.dtype(vector), _emit(lambda e: e.fold(min))


@intrinsic
def lane(_: Any, vector: Any, number: Any) -> Any:
    """The value in one lane."""
    return vector.dtype(vector, number), _emit(lambda e: e.builder.extract_element(*e.values))


@intrinsic
def reinterpret(_: Any, vector: Any) -> Any:
    """The bits of float32 lanes as uint32, or the reverse."""
    other = Vector({types.float32: types.uint32, types.uint32: types.float32}[vector.dtype], vector.lanes)
    return other(vector), _emit(lambda e: e.builder.bitcast(e.values[0], e.result))


@intrinsic
def signed(_: Any, vector: Any) -> Any:
    """uint32 lanes read as signed numbers, and converted to float32."""
    return Vector(types.float32, vector.lanes)(vector), _emit(lambda e: e.builder.sitofp(e.values[0], e.result))


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """The mask as an integer, with lane 0 in the lowest bit."""
    return types.int64(mask), _emit(_Emitter.packed)


@intrinsic
def lowest_bit(_: Any, number: Any) -> Any:
    """The position of the lowest set bit. There must be one."""
    return number(number), _emit(lambda e: e.builder.cttz(e.values[0], cgutils.true_bit))
