"""How fast this machine's cores are, for turning `cost.Cost.work` into time."""

import time
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

SECONDS = 0.03


@cache
def core_flops() -> float:
    """One core's floating-point operations a second, in float32 products of a small model's shape.

    It counts CPU time, so other work on the machine hardly changes it.
    """
    x, weight, output = (np.ones(shape, np.float32) for shape in ((1024, 128), (128, 512), (1024, 512)))
    with threadpool_limits(1, "blas"):
        np.matmul(x, weight, out=output)  # which maps the output's pages
        products, started = 0, time.thread_time()
        while (seconds := time.thread_time() - started) < SECONDS:
            np.matmul(x, weight, out=output)
            products += 1
    return products * 2 * x.size * weight.shape[1] / seconds
