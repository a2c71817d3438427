"""What the k-means kernels share. numba's cache misses edits here: delete `__pycache__` after making one."""

from cherdask.runtime.jit import kernel

# The caps that end a search that has not settled.
FULL_PASSES = 100
QUICK_PASSES = 50  # after each full pass

# Kernels allocate nothing, which lets them do without reference counting: callers pass all memory in.
entry = kernel(_nrt=False)
# A part of a kernel: always inlined, and not callable from Python.
step = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True)
