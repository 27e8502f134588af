"""TIFF, through tifffile. It gives samples as stored and forgives much, so the meaning and the checks are here."""

import logging
import math
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG

from conformance.images.decoder_logs import captured_logs
from conformance.images.pixels import (
    ORIENTATION_TAG,
    Damaged,
    Refused,
    SizeCheck,
    interleaved,
    is_halide_type,
    low_depth_step,
    planar,
    through_palette,
    upright,
)

_GREYS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_COMPRESSIONS = {
    COMPRESSION.NONE,
    COMPRESSION.LZW,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.DEFLATE,
    COMPRESSION.PACKBITS,
    COMPRESSION.LZMA,
    COMPRESSION.ZSTD,
    COMPRESSION.JPEG,
    COMPRESSION.CCITTRLE,
    COMPRESSION.CCITTFAX3,
    COMPRESSION.CCITTFAX4,
}


def read(path: Path, check_size: SizeCheck) -> NDArray[Any]:
    with (
        captured_logs("tifffile", logging.ERROR) as errors,
        path.open("rb") as file,
        tifffile.TiffFile(file) as tiff,
    ):
        page = _only_page(tiff)
        channels = page.samplesperpixel
        check_size((page.imagewidth, page.imagelength, *([channels] if channels > 4 else [])))
        if page.is_tiled:
            check_size((page.tilewidth, page.tilelength))
        if errors:
            raise Damaged(errors[0])
        _check_meaning(page)
        _check_complete(page, tiff.filehandle.size)
        # Normalised axes are [plane, z, y, x, sample]. One thread, so that no error is logged in another.
        stored = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        if errors:
            raise Damaged(errors[0])
        samples = np.moveaxis(stored, 0, 2).reshape(page.imagelength, page.imagewidth, channels)
        return planar(upright(_pixels(page, samples), page.tags.valueof(ORIENTATION_TAG)))


def _only_page(tiff: tifffile.TiffFile) -> tifffile.TiffPage:
    if not len(tiff.pages):
        raise Damaged("it has no page")
    page = tiff.pages.first
    if page.is_reduced:
        raise Refused("its first page is a preview, as in a camera's raw file. Export the picture as a plain TIFF")
    others = (other for pages in (tiff.pages, page.pages or ()) for other in pages if other.offset != page.offset)
    # ImageJ and tifffile can store a whole stack behind one page, and say so only in its description.
    if any(not other.aspage().is_reduced for other in others) or page.imagedepth > 1 or tiff.series[0].size > page.size:
        raise Refused("it has several pages. Save the one that you want as a file of its own, or the stack as .npy")
    return page


def _check_meaning(page: tifffile.TiffPage) -> None:
    colour = page.photometric
    dtype = page.dtype
    depth = page.bitspersample
    if "PhotometricInterpretation" not in page.tags:
        raise Damaged("no tag says whether it is grey or colour")
    if colour == PHOTOMETRIC.SEPARATED:
        raise Refused("it is a CMYK TIFF, whose channels would pass for RGBA. Convert it to RGB")
    if page.compression not in _COMPRESSIONS:
        raise Refused(f"its compression, {_name(page.compression)}, is not supported. Save it with LZW or Deflate")
    decodes_to_rgb = (
        colour == PHOTOMETRIC.YCBCR
        and page.compression == COMPRESSION.JPEG
        and (page.planarconfig, page.samplesperpixel) == (PLANARCONFIG.CONTIG, 3)
    )
    if colour not in (*_GREYS, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE) and not decodes_to_rgb:
        raise Refused(f"its colour space is {_name(colour)}. Convert it to grey or RGB")
    if dtype is None or not is_halide_type(dtype) or not isinstance(depth, int):
        raise Refused(
            f"its samples ({_name(page.sampleformat)}, {depth} bits) have no type in Halide. "
            "Save it with integers or floats of one width"
        )
    # tifffile unpacks 24-bit integers high byte first, whatever the file's order.
    if depth > 16 and depth not in (32, 64):
        raise Refused(f"its samples have {depth} bits. Save it with 16, 32 or 64")
    if colour == PHOTOMETRIC.MINISWHITE and dtype.kind not in "bu":
        raise Refused(f"it is min-is-white, and {dtype} has no value for black. Save it as min-is-black")
    if colour == PHOTOMETRIC.PALETTE and (page.samplesperpixel > 1 or dtype.kind not in "bu"):
        raise Refused("it has a palette with alpha, or with indices that are not unsigned. Convert it to RGB or RGBA")


def _name(code: object) -> str:
    return str(getattr(code, "name", code))


def _check_complete(page: tifffile.TiffPage, file_size: int) -> None:
    """tifffile fills a missing strip or tile with zeros, and reads past the end of a short one."""
    pieces = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    whole = sum(offset > 0 and 0 < size <= file_size - offset for offset, size in pieces)
    if whole != len(pieces) or whole != math.prod(page.chunked):
        raise Damaged(f"{whole} of its {math.prod(page.chunked)} {'tiles' if page.is_tiled else 'strips'} are whole")
    if page.compression == COMPRESSION.NONE and 8 * sum(page.databytecounts) < page.size * page.bitspersample:
        raise Damaged("it holds too few samples for its size")


def _pixels(page: tifffile.TiffPage, samples: NDArray[Any]) -> NDArray[Any]:
    if samples.dtype == bool:
        samples = samples.astype(np.uint8)
    if page.photometric == PHOTOMETRIC.PALETTE:
        return through_palette(samples[..., 0], _palette(page))
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        samples[..., 0] = 2**page.bitspersample - 1 - samples[..., 0]
    step = low_depth_step(page.bitspersample)
    return samples * step if step > 1 else samples


def _palette(page: tifffile.TiffPage) -> NDArray[Any]:
    """TIFF palettes have 16 bits. Writers widen an 8-bit colour by repeating its byte, or by adding a zero byte."""
    if page.colormap is None:
        raise Damaged("its palette is missing")
    colours: NDArray[Any] = page.colormap.reshape(3, -1).T
    if (colours % 257).any() and (colours % 256).any():
        return colours
    return np.asarray(colours >> 8, np.uint8)


def write(file: BinaryIO, array: NDArray[Any]) -> None:
    pixels = interleaved(array)
    channels = 1 if pixels.ndim == 2 else pixels.shape[2]
    tifffile.imwrite(
        file,
        pixels,
        photometric="rgb" if channels > 2 else "minisblack",
        planarconfig="contig" if channels > 1 else None,
        extrasamples=["unassalpha"] if channels in (2, 4) else None,
        metadata=None,
    )
