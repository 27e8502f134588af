"""Each gallery pipeline by another route: whole arrays, library routines and float64.

An integer result is exact. A float result is the value before it is rounded and saturated to uint8.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

BINOMIAL = np.array([1, 4, 6, 4, 1])


def windows(image, radius):
    return sliding_window_view(np.pad(image, radius, "edge"), (2 * radius + 1,) * 2)


def correlate(array, kernel):
    """Only where the kernel fits."""
    return np.einsum("yxji,ji->yx", sliding_window_view(array, np.shape(kernel)), kernel)


def conv3x3(image):
    mask = np.array([[-24, -16, 0], [-8, 16, 12], [0, 14, 22]])
    return np.clip(correlate(np.pad(image, 1, "edge"), mask[::-1, ::-1]) // 16, 0, 255)


def sobel(image):
    padded, kernel = np.pad(image, 1, "edge"), np.outer([1, 2, 1], [-1, 0, 1])
    return np.minimum(abs(correlate(padded, kernel)) + abs(correlate(padded, kernel.T)), 255)


def unsharp(image, amount=1.5):
    taps = np.convolve(BINOMIAL, [1, 2, 1]) / 64
    return (1 + amount) * image - amount * (windows(image, 3) @ taps @ taps)


def harris(image):
    gradient = 2 * np.array(np.gradient(np.pad(image, 4, "edge")))[:, 1:-1, 1:-1]
    window = np.outer(BINOMIAL, BINOMIAL)
    (a, c), (_, b) = [[correlate(p * q, window) // 256 for p in gradient] for q in gradient]
    response = 25 * (a * b - c**2) - (a + b) ** 2
    centre, peak = response[1:-1, 1:-1], sliding_window_view(response, (3, 3)).max(axis=(2, 3))
    return np.where((centre == peak) & (centre > 25 * 700**2), 255, image // 2)


def iir_blur(image, alpha=0.25):
    def both_ways(n):
        """The recurrence in closed form, as a matrix."""
        forward = np.tril((1 - alpha) ** abs(np.subtract.outer(range(n), range(n))))
        forward[:, 1:] *= alpha
        return forward[::-1, ::-1] @ forward

    return both_ways(image.shape[0]) @ image @ both_ways(image.shape[1]).T


def matmul(image):
    rows, columns = (np.arange(64) * extent // 64 for extent in image.shape)
    return image[:, columns] @ image[rows] // (64 * 255)


def fft(image):
    height, width = image.shape
    padded = np.pad(image, [(0, -height % 32), (0, -width % 32)], "edge")
    blocks = np.fft.fft2(padded.reshape(len(padded) // 32, 32, -1, 32), axes=(1, 3))
    return 2 * np.sqrt(abs(np.fft.fftshift(blocks, axes=(1, 3)))).reshape(padded.shape)[:height, :width]


def bilateral_grid(image):
    """With no grid: a weighted mean, whose weights are the product of one kernel along each of the three axes."""

    def weights(here, there, cell):
        distance = here / cell - np.floor(there / cell + 0.5)
        return np.interp(distance, range(-3, 4), np.pad(BINOMIAL, 1))

    margin = 32
    padded, result = np.pad(image, margin, "edge"), np.empty(image.shape)
    around = np.arange(-margin, margin + 1)
    for (y, x), value in np.ndenumerate(image):
        near = padded[y : y + 2 * margin + 1, x : x + 2 * margin + 1]
        spatial = np.outer(weights(y, y + around, 8), weights(x, x + around, 8))
        result[y, x] = np.average(near, weights=spatial * weights(value, np.arange(256), 16)[near])
    return result


def local_laplacian(image):
    kernel = np.outer(BINOMIAL, BINOMIAL) / 256

    def expand(coarse, shape):
        spread = np.kron(np.pad(coarse, 1, "edge"), [[4, 0], [0, 0]])
        return correlate(spread, kernel)[: shape[0], : shape[1]]

    def gaussian(base):
        levels = [base]
        while len(levels) < 8:
            levels.append(correlate(np.pad(levels[-1], 2, "edge"), kernel)[::2, ::2])
        return levels

    guide, spacing = gaussian(image), 255 / 7
    details = [np.zeros(level.shape) for level in guide[:-1]]
    for centre in np.linspace(0, 255, 8):
        levels = gaussian(image + (image - centre) * np.exp(-((image - centre) ** 2) / (2 * spacing**2)))
        for n, detail in enumerate(details):
            share = np.maximum(1 - abs(guide[n] - centre) / spacing, 0)
            detail += share * (levels[n] - expand(levels[n + 1], detail.shape))
    result = guide[-1]
    for detail in reversed(details):
        result = detail + expand(result, detail.shape)
    return result


def camera(image):
    light = np.pad(image, [(0, 0), (4, 4), (4, 4)], "edge") ** 2 // 64
    y, x = np.indices(light.shape[1:]) - 4
    raw = np.choose(x % 2 + y % 2, np.tensordot(5 * np.eye(3, dtype=int) + 1, light, 1) // 8)
    raw[(37 * x + 101 * y) % 499 == 0] = 1023
    near = sliding_window_view(raw, (5, 5))
    mended = np.minimum(near[..., 2, 2], near[..., [0, 2, 2, 4], [2, 0, 4, 2]].max(axis=2))

    def filtered(top):
        return correlate(mended, np.array([*top, top[1], top[0]])) // 16

    def turned(top):
        return correlate(mended, np.array([*top, top[1], top[0]]).T) // 16

    row = [[0, 0, 1, 0, 0], [0, -2, 0, -2, 0], [-2, 8, 10, 8, -2]]
    green = filtered([[0, 0, -2, 0, 0], [0, 0, 4, 0, 0], [-2, 4, 8, 4, -2]])
    opposite = filtered([[0, 0, -3, 0, 0], [0, 4, 0, 4, 0], [-3, 0, 12, 0, -3]])
    own, rgb = mended[2:-2, 2:-2], np.empty_like(image)
    for (j, i), planes in {
        (0, 0): [own, green, opposite],
        (0, 1): [filtered(row), own, turned(row)],
        (1, 0): [turned(row), own, filtered(row)],
        (1, 1): [opposite, green, own],
    }.items():
        rgb[:, j::2, i::2] = np.array(planes)[:, j::2, i::2]
    linear = np.clip(np.tensordot(409 * np.eye(3, dtype=int) - 51, rgb, 1) // 256, 0, 1023) / 1023
    return 255 * np.where(linear > 0.0031308, 1.055 * linear ** (5 / 12) - 0.055, 12.92 * linear)


PLAIN = {
    "brighten": lambda image: np.minimum(image * 3 // 2, 255),
    "blur": lambda image: (windows(image, 1).sum(axis=3) // 3).sum(axis=2) // 3,
    "gaussian5x5": lambda image: windows(image, 2) @ BINOMIAL @ BINOMIAL // 256,
    "soften": lambda image: (windows(image, 1)[..., 1] @ np.array([1, 2, 1]) + 2) // 4,
    "dilate3x3": lambda image: windows(image, 1).max(axis=(2, 3)),
    "median3x3": lambda image: np.median(windows(image, 1), axis=(2, 3)).astype(int),
    "equalize": lambda image: np.searchsorted(np.sort(image, None), image, "right") * 255 // image.size,
} | {
    f.__name__: f
    for f in (conv3x3, sobel, unsharp, harris, iir_blur, matmul, fft, bilateral_grid, local_laplacian, camera)
}
