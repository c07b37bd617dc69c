"""Keep BLAS to one thread for small work, where more only spin, and slow whatever runs beside them."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (so that its own copy of BLAS is loaded, and is found)
from threadpoolctl import ThreadpoolController

WIDE = 200  # columns; from here on, threads pay


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def threads_for(columns: int) -> AbstractContextManager[Any]:
    return _blas().limit(limits=1) if columns < WIDE else nullcontext()
