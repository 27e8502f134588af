import numpy as np
import pytest

from conformance.images.reading import read_image
from conformance.images.writing import write_image
from refhalide.support.errors import UsageError


def read(folder, contents):
    (folder / "a").write_bytes(contents)
    return read_image(folder / "a")


@pytest.mark.parametrize(
    ("contents", "dtype", "expected"),
    [
        (b"P5\n2 1\n255\n\x01\xff", "uint8", [[1, 255]]),
        (b"P5 1 2 255 \n ", "uint8", [[10], [32]]),
        (b"P5 2 1 255\n#\n", "uint8", [[35, 10]]),
        (b"P5 2 1 255\r\n\x01", "uint8", [[10, 1]]),
        (b"P5\n2 1\n255\n\x01\x02\n", "uint8", [[1, 2]]),
        (b"P5\r\n2 1\r\n255\r\n\x01\x02", "uint8", [[1, 2]]),
        (b"P5# 9 9\n#\n2\t# caf\xc3\xa9\n1 255# 7\n\x01\x02", "uint8", [[1, 2]]),
        (b"P5 2 1 100\n\x01\x64", "uint8", [[1, 100]]),
        (b"P5 2 1 256\n\x01\x00\x00\x01", "uint16", [[256, 1]]),
        (b"P5 1 1 1023\n\x03\xfe", "uint16", [[1022]]),
        (b"P6 2 1 255\nabcdef", "uint8", [[[97, 100]], [[98, 101]], [[99, 102]]]),
        (b"P6 1 1 65535\n\x01\x02\x03\x04\xff\xfe", "uint16", [[[258]], [[772]], [[65534]]]),
        (b"P2\n2 2\n15\n0 1 # 9\n\n 014\t15\n\n", "uint8", [[0, 1], [14, 15]]),
        (b"\xef\xbb\xbfP2\r\n2 1\r\n255\r\n7 8", "uint8", [[7, 8]]),
        (b"P3 2 1 65535 1 2 3 4 5 65535\n", "uint16", [[[1, 4]], [[2, 5]], [[3, 65535]]]),
    ],
)
def test_samples_arrive_as_stored(tmp_path, contents, dtype, expected):
    np.testing.assert_array_equal(read(tmp_path, contents), np.array(expected, dtype), strict=True)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"P5 2 1", "header does not give"),
        (b"P5 -2 1 255\n", "header does not give"),
        (b"P5 0 1 255\n", "no pixels"),
        (b"P6 20000 20000 255\n", "past the limit"),
        (b"P5 1 1 0\n\0", "maxval is 0"),
        (b"P2 1 1 65536\n1\n", "maxval is 65536"),
        (b"P5 1 1 100\n\x65", "a sample is 101"),
        (b"P2 1 1 255\n18446744073709551617\n", "a sample is 1844"),
        (b"P5 2 1 65535\nabc", "promises 4 bytes of samples, and there are 3"),
        (b"P5 2 1 255\nabcd", "promises 2 bytes"),
        (b"P5\r\n2 1\r\n255\r\n\x01", "promises 2 bytes"),
        (b"P5\r\n2 1\r\n255\r\n\x01\r\n", "promises 2 bytes"),
        (b"P5 2 1 255 \n\x01\n", "promises 2 bytes"),
        (b"P2 1 1 255\n \n", "promises 1 samples, and there are 0"),
        (b"P2 1 1 255\n1 2\n", "there are 2"),
        (b"P2 2 1 255\n1.5 2\n", "'.' among them"),
        (b"P2 2 1 255\n-1 2\n", "'-' among them"),
        (b"P5 1 1 255\na" * 2, "several images"),
        (b"P2 1 1 255\n1\n" * 2, "several images"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, contents, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, contents)


@pytest.mark.parametrize(
    ("name", "dtype", "planes", "expected"),
    [
        ("a.pgm", "uint8", [[1, 2, 3], [4, 5, 6]], b"P5\n3 2\n255\n\1\2\3\4\5\6"),
        ("a.PGM", "uint16", [[[258, 3]]], b"P5\n2 1\n65535\n\1\2\0\3"),
        ("a.ppm", "uint8", [[[1, 4]], [[2, 5]], [[3, 6]]], b"P6\n2 1\n255\n\1\2\3\4\5\6"),
        ("a.ppm", "uint16", [[[258]], [[772]], [[5]]], b"P6\n1 1\n65535\n\1\2\3\4\0\5"),
    ],
)
def test_writing(tmp_path, name, dtype, planes, expected):
    write_image(tmp_path / name, np.array(planes, dtype))
    assert (tmp_path / name).read_bytes() == expected
