"""A fused multiply-add for vectors."""

from typing import Any

from numba.extending import intrinsic


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """left × right + addend, fused where the CPU can, so the last bit depends on the CPU."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        product = builder.fmul(values[0], values[1], flags=["contract"])
        return builder.fadd(product, values[2], flags=["contract"])

    return left(left, right, addend), emit
