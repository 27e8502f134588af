"""What a random program is made for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Style:
    """`device` is cpu, gpu, hvx or fpga, or `any` for the replay, which runs the schedules of the first three.

    With `exact_floats`, every float is a small multiple of a power of two, so no order of evaluation rounds.
    """

    device: str = "cpu"
    exact_floats: bool = False
