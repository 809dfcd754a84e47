"""Reach a Dask cluster."""

import contextlib
from collections.abc import Iterator
from typing import Any

from cubbylm.errors import CubbyError
from cubbylm.extras import imported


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
