"""Words that reports and explanations share."""

_AT_FLOOR = 1.05e-6  # A term's q-value is never put below 1e-6. assets/tables.js of the report has the same bound.


def term_q(q: float) -> str:
    return "q < 1e-6" if q < _AT_FLOOR else f"q = {q:.2g}"


def roughly(size: float) -> str:
    """To two digits, and 100 as that and not as 1e+02."""
    return f"{float(f'{size:.2g}'):g}"
