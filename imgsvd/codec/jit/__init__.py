"""All that knows the insides of Numba or LLVM.

The codec sees only the decorators in `kernels`. A run takes machine code from `cache`, and calls it through `native`.
Only a run that finds none there imports `compiler`, `object_file` and `vectors`, and with them Numba.
"""
