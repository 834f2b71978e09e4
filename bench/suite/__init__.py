"""The cases of `bench/all.py`, how they are measured, and the page that reports them."""

import os

USERS_ENVIRONMENT = dict(os.environ)
# The peers get one core. Both libraries read this as they load.
os.environ.update(OPENBLAS_NUM_THREADS="1", POCL_CPU_MAX_CU_COUNT="1")
