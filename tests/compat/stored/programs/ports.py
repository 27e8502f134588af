"""Two numpy ports of box.py. Run as a script, it is a command that reads and writes .npy files."""

import sys

import numpy as np


def careful(src):
    wide = np.pad(src, [(0, 0), (1, 1)], "edge").astype(np.uint16)
    return ((wide[:, :-2] + wide[:, 1:-1] + wide[:, 2:] + 1) // 3).astype(np.uint8)


def hasty(src):
    wide = src.astype(np.uint16)
    return ((np.roll(wide, 1, axis=1) + wide + np.roll(wide, -1, axis=1) + 1) // 3).astype(np.uint8)


if __name__ == "__main__":
    np.save(sys.argv[2], careful(np.load(sys.argv[1])))
