"""A vector that stays on the device between calls."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from bitflume.backends.interface import Storage
from bitflume.inputs import as_vector
from bitflume.spec.errors import InputError

if TYPE_CHECKING:
    from bitflume.device import Device


class DeviceVector:
    """Made by `Device.vector`. Its memory is freed when it is dropped, or when the device closes."""

    def __init__(self, device: "Device", length: int, channel: int | None = None) -> None:
        self.device, self.length = device, length
        self.channel, self.pinned = device.next_channel() if channel is None else channel, channel is not None
        self._storage = device.backend.allocate(length, self.channel)

    def __len__(self) -> int:
        return self.length

    def __repr__(self) -> str:
        return f"<DeviceVector of {self.length} {self.device.dtype}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.numpy(), dtype)

    def numpy(self) -> NDArray[np.floating]:
        """A copy on the host."""
        return self.device.backend.read(self._storage)

    def assign(self, values: ArrayLike) -> None:
        self.device.backend.write(self._storage, as_vector(values, self.device.format.dtype, "the vector", self.length))

    def take_over(self, other: "DeviceVector") -> None:
        """Its memory and values, in place of this one's."""
        self.channel, self._storage = other.channel, other._storage

    def storage_on(self, device: "Device") -> Storage:
        if device is not self.device:
            raise InputError("the vector belongs to another device")
        device.require_open()
        return self._storage
