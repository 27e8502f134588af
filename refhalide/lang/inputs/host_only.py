"""The device methods of a Buffer. Its data never leaves the host, so they have nothing to do. 0 means success."""

from typing import Any

from refhalide.lang.documenting import synonym


class HostOnly:
    def has_device_allocation(self) -> bool:
        """False, since the data never leaves the host."""
        return False

    def host_dirty(self) -> bool:
        """False, since there is no other copy to bring up to date."""
        return False

    def device_dirty(self) -> bool:
        """False, since the data never leaves the host."""
        return False

    def set_host_dirty(self, dirty: bool = True) -> None:
        """Does nothing, since the data never leaves the host."""

    def set_device_dirty(self, dirty: bool = True) -> None:
        """Does nothing, since the data never leaves the host."""

    def device_deallocate(self) -> None:
        """Does nothing, since the data never leaves the host."""

    def copy_to_device(self, device_api: Any = None, target: Any = None) -> int:
        """Does nothing, since the data never leaves the host. Returns 0, for success."""
        return 0

    def copy_to_host(self) -> int:
        """Does nothing, since the data never leaves the host. Returns 0, for success."""
        return 0

    device_malloc = synonym(copy_to_device, "device_malloc")
    device_sync = synonym(copy_to_host, "device_sync")
    device_free = synonym(copy_to_host, "device_free")
    device_detach_native = synonym(copy_to_host, "device_detach_native")
