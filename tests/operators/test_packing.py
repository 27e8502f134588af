"""The packed formats, against ffmpeg and against bytes worked out from the formats' descriptions."""

import struct

import numpy as np
import pytest
from frame_samples import FORMATS, computed, planes_of, random_frame

from refhalide.operators import ingest, pack, unpack
from refhalide.operators.layouts import LAYOUTS

# How ffmpeg names each format, and its planar form with the same samples.
IN_FFMPEG = {
    "rgb24": ("rgb24", "gbrp"),
    "rgb10": ("r210", "gbrp10le"),
    "rgb16": ("rgb48le", "gbrp16le"),
    "yuv2": ("yuyv422", "yuv422p"),
    "y210": ("y210le", "yuv422p10le"),
    "v210": ("v210", "yuv422p10le"),
    "nv12": ("nv12", "yuv420p"),
    "p010": ("p010le", "yuv420p10le"),
    "p216": ("p216le", "yuv422p16le"),
    **{name: (name, name) for name in ("yuv420p", "yuv422p", "yuv444p")},
    **{name: (f"{name}le",) * 2 for name in ("yuv420p10", "yuv422p10", "yuv444p10")},
}


def test_the_table_has_the_19_formats():
    assert set(LAYOUTS) == set(FORMATS) and len(FORMATS) == 19


@pytest.mark.parametrize("format", FORMATS)
def test_a_frame_comes_back_from_bytes_and_from_a_chain(format):
    for size in [(2, 2), (48, 2), (50, 4), (52, 6)]:
        samples = random_frame(format, *size)
        unpacked = unpack(pack(samples, format), format, size)
        np.testing.assert_array_equal(unpacked, samples, strict=True)
    np.testing.assert_array_equal(computed(ingest(format), format, unpacked, tile=(12, 4)), samples, strict=True)


@pytest.mark.parametrize("format", IN_FFMPEG)
def test_ffmpeg_reads_the_samples_that_were_packed(ffmpeg, tmp_path, format):
    (name, planar), samples = IN_FFMPEG[format], random_frame(format, 52, 6)
    (tmp_path / "frame").write_bytes(pack(samples, format))
    source = "-f v210" if format == "v210" else f"-f rawvideo -pix_fmt {name}"
    if format == "rgb10":
        # r210 is the same words, big-endian and in rows of 64 pixels.
        words = np.frombuffer(pack(samples, format), "<u4").reshape(6, 52)
        (tmp_path / "frame").write_bytes(np.pad(words, [(0, 0), (0, 12)]).astype(">u4").tobytes())
        source = "-f image2 -c:v r210"
    channels = "rgb" if "rgb" in format else "yuv"
    split = f"format={planar},extractplanes={'+'.join(channels)}[0th][1th][2th]"
    outputs = " ".join(f"-map [{index}th] -f rawvideo {index}" for index in range(3))
    ffmpeg(f"{source} -video_size 52x6 -i frame -filter_complex {split} {outputs}")
    for index, plane in enumerate(planes_of(samples, format)):
        np.testing.assert_array_equal(np.fromfile(tmp_path / str(index), plane.dtype), plane.ravel())


# ffmpeg cannot write y210.
@pytest.mark.parametrize("format", [each for each, (name, planar) in IN_FFMPEG.items() if planar != name != "y210le"])
def test_ffmpeg_writes_the_same_bytes(ffmpeg, tmp_path, format):
    # Its v210 encoder clips to 4..1019.
    (name, planar), samples = IN_FFMPEG[format], random_frame(format, 52, 6, margin=4 * (format == "v210"))
    planes = samples[[1, 2, 0]] if "rgb" in format else planes_of(samples, format)
    (tmp_path / "planar").write_bytes(b"".join(plane.tobytes() for plane in planes))
    target = {"v210": "-c:v v210", "rgb10": "-c:v r210"}.get(format, f"-pix_fmt {name}")
    ffmpeg(f"-f rawvideo -pix_fmt {planar} -video_size 52x6 -i planar {target} -f rawvideo frame")
    written = (tmp_path / "frame").read_bytes()
    if format == "rgb10":
        written = np.frombuffer(written, ">u4").reshape(6, 64)[:, :52].astype("<u4").tobytes()
    assert pack(samples, format) == written
    np.testing.assert_array_equal(unpack(written, format, (52, 6)), samples)


def test_the_formats_that_ffmpeg_cannot_convert():
    rgb = np.arange(1, 13, dtype=np.uint8).reshape(3, 2, 2)
    assert pack(rgb, "rgbp") == bytes([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12])
    assert pack(rgb, "bgrp") == bytes([9, 10, 11, 12, 5, 6, 7, 8, 1, 2, 3, 4])
    yuv = np.array([[[1, 2], [3, 4]], [[5, 5], [6, 6]], [[7, 7], [8, 8]]], np.uint8)
    assert pack(yuv, "nv16") == bytes([1, 2, 3, 4, 5, 7, 6, 8])
    y0, y1, u, v = 0x2A5, 0x15A, 0x3C3, 0x201
    deep = np.array([[[y0, y1]], [[u, u]], [[v, v]]], np.uint16)
    assert pack(deep, "uyvp") == (u | y0 << 10 | v << 20 | y1 << 30).to_bytes(5, "little")
    assert pack(deep, "y210") == struct.pack("<4H", y0 << 6, u << 6, y1 << 6, v << 6)


@pytest.mark.parametrize(
    ("format", "byte", "bit"), [("p010", 0, 0), ("yuv420p10", 3, 2), ("rgb10", 3, 7), ("v210", 3, 6), ("v210", 127, 0)]
)
def test_a_bit_that_the_format_does_not_use_is_not_dropped(format, byte, bit):
    data = bytearray(pack(random_frame(format, 2, 2), format))
    data[byte] |= 1 << bit
    with pytest.raises(ValueError, match=f"Byte {byte} has bits set that {format} does not use"):
        unpack(data, format, (2, 2))


def test_packing_narrows_nothing():
    samples = np.zeros((3, 2, 4), np.uint16)
    samples[0, 1, 2] = 1024
    with pytest.raises(ValueError, match=r"up to 1023, and \(2, 1, 0\) is 1024"):
        pack(samples, "p010")
    samples[0, 1, 2], samples[2, 1, 3] = 0, 9
    with pytest.raises(ValueError, match=r"each 2x2 pixels, and \(3, 1, 2\) is 9 where the first of its block is 0"):
        pack(samples, "p010")
    with pytest.raises(ValueError, match=r"holds uint8 as .* the data is uint16"):
        pack(samples, "nv12")
