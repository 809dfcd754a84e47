"""Every use of Numba's and LLVM's internals. `tests/test_compiled.py` holds each to its word."""
