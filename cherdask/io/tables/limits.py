"""Sizes past which input is refused at once, rather than after a long wait, or is no longer held in memory."""

MAX_COLUMNS = 2_000_000
MAX_LINE_CHARACTERS = 64 << 20
MAX_WORKBOOK_BYTES = 200 << 20
MATRIX_BYTES_IN_MEMORY = 256 << 20
