"""Sizes past which input is refused at once, rather than after a long wait."""

MAX_COLUMNS = 1_000_000
MAX_LINE_CHARACTERS = 64 << 20
MAX_WORKBOOK_BYTES = 200 << 20
