"""An SVG drawing. The outline of each visible shape is a wall; text and pictures are left out."""

import re
from pathlib import Path

import numpy as np

from ..sketch import Sketch, Unusable
from .document import Document
from .geometry import PIXELS_IN
from .marks import without_paper
from .painter import Painter


def read_svg(path: Path) -> Sketch:
    try:
        document = Document(path)
        with np.errstate(all="ignore"):  # `fit` refuses endless coordinates
            marks = without_paper(Painter(document).page())
    except RecursionError:
        raise Unusable("its groups are nested too deeply, or a clone contains itself") from None
    except (ValueError, TypeError, IndexError, AttributeError, ArithmeticError):  # svgelements'
        raise Unusable(
            "a path or a transform in it is malformed; open it in Inkscape and save it again"
        ) from None
    lines = [line for mark in marks if not mark.circle for line in mark.lines]
    circles = [mark.circle for mark in marks if mark.circle]
    if not lines and not circles:
        raise Unusable(
            "it has no visible lines or shapes. Hidden layers, text, embedded pictures and white "
            "shapes on white do not count; give a picture as a file of its own"
        )
    has_scale = re.search(r"(mm|cm|in|pt|pc)\s*$", document.root.get("width", ""), re.IGNORECASE)
    unit_mm = 1 / PIXELS_IN["mm"] if has_scale else None
    return Sketch(lines, unit_mm, circles, any(mark.has_curves for mark in marks))
