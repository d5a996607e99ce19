import os

# A bad index in a kernel is silent otherwise. Set before numba is imported; subprocesses inherit it.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
# Two test processes share two cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
