"""Two box blurs of an nv12 frame, fused into one GPU kernel."""

from refhalide.operators import ingest

SIZE = [64, 48, 3]


def build():
    return ingest("nv12").box_blur(3).box_blur(5).exgest("nv12", tile=(16, 16))


def swapped():
    return ingest("nv12").box_blur(5).box_blur(3).exgest("nv12", tile=(16, 16))
