"""Where work can run: on this machine's cores, or on a Dask cluster."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from cubbylm.errors import CubbyError
from cubbylm.extras import imported


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def client_of(address: str, advice: str = "") -> Iterator[Any]:
    """`advice` ends the message, should the cluster lose its workers."""
    distributed = imported("distributed", "data", "--dask")
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CubbyError(f"cannot reach Dask at {address}: {error}") from None
    with client:
        try:
            yield client
        except (distributed.KilledWorker, distributed.CancelledError):
            raise CubbyError(f"the cluster at {address} lost its workers{advice}") from None
