"""The figures of a Hexagon DSP."""

from dataclasses import dataclass

VECTOR_BYTES = 128
MATRIX_TILE = 32
FIRST_WITH_DMA = 68


@dataclass(frozen=True)
class Figures:
    """The first three are published for v75. The rest are round assumptions, and feed only the estimates."""

    architecture: int = 75
    vtcm_bytes: int = 8 << 20
    hvx_threads: int = 4
    # A rule of thumb, and no published figure.
    hmx_pays_from: int = 512
    hmx_loses_up_to: int = 128
    # Each thread does one vector or scalar operation in a cycle.
    dsp_mhz: float = 1000.0
    host_mhz: float = 3000.0
    scalar_vtcm_cycles: float = 7.0
    gather_cycles: float = 16.0
    memory_gb_per_s: float = 10.0
    dma_gb_per_s: float = 20.0
    dma_start_us: float = 0.5
    copy_gb_per_s: float = 5.0
    call_us: float = 100.0
