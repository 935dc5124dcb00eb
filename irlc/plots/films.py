"""Films that play in a notebook, in a window and as a file."""

import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.animation import FuncAnimation
from matplotlib.figure import Figure
from PIL import Image

from irlc.models.checks import require_positive

MAX_FRAMES = 10_000
DPI = 80
LAST_PAUSE = 1500  # in milliseconds, before the film starts again


class Film(FuncAnimation):
    """Keep it in a variable while it plays. Where it cannot move, its figure shows the last frame."""

    def __init__(self, figure: Figure, draw: Callable[[int], Any], frames: int, fps: float) -> None:
        require_positive(frames=frames, fps=fps)
        require_short(frames)
        self.figure, self.draw, self.frames, self.fps = figure, draw, frames, fps
        draw(0)  # so that the layout leaves room for a title
        super().__init__(figure, draw, frames=frames, interval=1000 / fps, repeat_delay=LAST_PAUSE)
        figure.canvas.draw()  # the first drawing rewinds the film, so it must come before the last frame
        figure.set_layout_engine("none")  # the frames share one layout
        draw(frames - 1)

    def gif(self) -> bytes:
        """Twice as quick as `save`, which draws every frame twice."""
        first, *rest = map(self._picture, range(self.frames))
        durations = [1000 / self.fps] * len(rest) + [LAST_PAUSE]
        first.save(file := io.BytesIO(), "gif", save_all=True, append_images=rest, duration=durations, loop=0)
        return file.getvalue()

    def _picture(self, k: int) -> Image.Image:
        self.draw(k)
        with plt.rc_context({"savefig.bbox": "standard"}):  # a tight box would change from frame to frame
            self.figure.savefig(file := io.BytesIO(), format="tiff", dpi=DPI)
        return Image.open(file).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)


def film(figure: Figure, draw: Callable[[int], Any], frames: int, fps: float = 10) -> Film:
    """`draw(k)` changes the figure to show frame k. It may be called for the frames in any order."""
    return Film(figure, draw, frames, fps)


def play(film: Film, name: str) -> Path:
    """Write the film to shown/NAME.gif, and play it: below the cell in a notebook, and else in a window."""
    path = Path("shown", f"{name}.gif")
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gif := film.gif())
    if "ipykernel" in sys.modules:
        from IPython import display

        plt.close(film.figure)
        display.display(display.Image(gif, format="gif"))
    else:
        print(f"Film: {path.resolve()}")
        plt.show()
    return path


def require_short(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise ValueError(f"the film would have {frames:,} frames, and the limit is {MAX_FRAMES:,}: lower fps")
