"""MXNet's parameter files: a header, the arrays, and then their names. All numbers are little-endian."""

import math
import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ida_nmt.workspace.errors import IdaError

_FILE_MAGIC, _ARRAY_MAGICS = struct.pack("<Q", 0x112), (0xF993FAC9, 0xF993FACA)
_TYPES = {0: "<f4", 1: "<f8", 2: "<f2"}
_DENSE, _MOST_DIMENSIONS = 0, 8


def is_mxnet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_FILE_MAGIC)) == _FILE_MAGIC


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self._rest = memoryview(data)

    def take(self, size: int) -> memoryview:
        if not 0 <= size <= len(self._rest):
            raise ValueError("it is cut short")
        taken, self._rest = self._rest[:size], self._rest[size:]
        return taken

    def numbers(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(f"<{layout}", self.take(struct.calcsize(f"<{layout}")))

    def array(self) -> NDArray[np.float32]:
        magic, storage, dimensions = self.numbers("Iii")
        if magic not in _ARRAY_MAGICS or storage != _DENSE or not 0 < dimensions <= _MOST_DIMENSIONS:
            raise ValueError("it holds something other than dense arrays")
        *shape, _device, _device_number, kind = self.numbers(f"{dimensions}q3i")
        if kind not in _TYPES or min(shape) <= 0:
            raise ValueError("it holds an array that is empty, or not of floats")
        dtype = np.dtype(_TYPES[kind])
        return np.frombuffer(self.take(math.prod(shape) * dtype.itemsize), dtype).astype(np.float32).reshape(shape)

    def name(self) -> str:
        return str(self.take(*self.numbers("Q")), "utf-8")


def read_mxnet(path: Path) -> dict[str, NDArray[np.float32]]:
    cursor = _Cursor(path.read_bytes())
    try:
        *_, count = cursor.numbers("3Q")
        arrays = [cursor.array() for _ in range(count)]
        if cursor.numbers("Q") != (count,):
            raise ValueError("its arrays lack names")
        return {cursor.name(): array for array in arrays}
    except ValueError as error:
        raise IdaError(f"Cannot read {path}: {error}. Restore it, or give a model with float weights.") from None
