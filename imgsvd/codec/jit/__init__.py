"""All that knows the insides of Numba or LLVM.

The codec sees only the decorators in `kernels`. A warm run takes machine code from `cache` and calls it through
`native`. Only a run that finds none imports `compiler` and `vectors`, and with them Numba.
"""
