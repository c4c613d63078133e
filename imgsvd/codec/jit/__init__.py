"""All that knows the insides of Numba or LLVM.

The codec sees only the decorators in `kernels`. A warm run takes machine code from `cache`, under a name from
`fingerprint`, and calls it through `native`. Only a run that finds none imports `compiler`, `object_file` and
`vectors`, and with them Numba.
"""
