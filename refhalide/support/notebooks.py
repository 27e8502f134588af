"""HTML for Jupyter."""

import base64
import html
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_VALUES_LISTED = 256


def preformatted(text: str) -> str:
    return f"<pre>{html.escape(text)}</pre>"


def picture(caption: str, values: NDArray[Any]) -> str:
    """`values` has numpy's axes. They are listed unless they make an image, which is stretched unless it is uint8."""
    is_image = values.ndim == 2 or (values.ndim == 3 and len(values) in (3, 4))
    if values.size <= _MOST_VALUES_LISTED or not is_image:
        return preformatted(f"{caption}\n{np.array2string(values, max_line_width=120)}")
    from PIL import Image

    if values.dtype != np.uint8:
        finite = np.nan_to_num(values.astype(float), posinf=0, neginf=0)
        low, high = finite.min(), finite.max()
        values = ((finite - low) / (high - low or 1) * 255).round().astype(np.uint8)
        caption += f", from {low:g} as black to {high:g} as white"
    file = io.BytesIO()
    Image.fromarray(np.moveaxis(values, 0, -1) if values.ndim == 3 else values).save(file, "png")
    return (
        f'{preformatted(caption)}<img alt="" src="data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}">'
    )
