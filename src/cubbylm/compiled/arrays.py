"""Annotations for flat arrays. Each names its element, which is how a kernel gets its types."""

from typing import Annotated, Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
I8: TypeAlias = Annotated[Array, np.int8]
U8: TypeAlias = Annotated[Array, np.uint8]
U16: TypeAlias = Annotated[Array, np.uint16]
I32: TypeAlias = Annotated[Array, np.int32]
U32: TypeAlias = Annotated[Array, np.uint32]
I64: TypeAlias = Annotated[Array, np.int64]
F32: TypeAlias = Annotated[Array, np.float32]
Bytes: TypeAlias = Annotated[Any, np.uint8]
"""Python's `bytes`, or an array of them."""
