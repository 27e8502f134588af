"""The device methods of a Buffer. Its data never leaves the host, so they have nothing to do. 0 means success."""

from typing import Any


class HostOnly:
    def has_device_allocation(self) -> bool:
        return False

    def host_dirty(self) -> bool:
        return False

    def device_dirty(self) -> bool:
        return False

    def set_host_dirty(self, dirty: bool = True) -> None:
        pass

    def set_device_dirty(self, dirty: bool = True) -> None:
        pass

    def device_deallocate(self) -> None:
        pass

    def copy_to_device(self, device_api: Any = None, target: Any = None) -> int:
        return 0

    def copy_to_host(self) -> int:
        return 0

    device_malloc = copy_to_device
    device_sync = device_free = device_detach_native = copy_to_host
