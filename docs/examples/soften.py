"""What soften.c should compute."""

from refhalide.operators import ingest

soften = ingest("nv12").box_blur(3).exgest("nv12")
