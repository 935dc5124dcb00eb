import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image, ImageSequence

from irlc.plots.films import film, play
from irlc.plots.maps import animate_walk


def test_the_file_has_each_frame_in_its_order_and_at_its_pace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    figure = plt.figure(figsize=(1, 1))
    greys = film(figure, lambda k: figure.set_facecolor(str(k / 2)), frames=3, fps=4)
    with Image.open(play(greys, "greys")) as gif:
        seen = [(f.convert("L").getpixel((0, 0)), f.info["duration"]) for f in ImageSequence.Iterator(gif)]
    assert [grey for grey, _ in seen] == pytest.approx([0, 128, 255], abs=2)
    assert [duration for _, duration in seen[:2]] == [250, 250]


def test_a_walk_shows_each_square_with_that_frames_values():
    values = np.arange(18.0).reshape(3, 6)
    walk = animate_walk([0, 1, 4], ["S..", "..G"], values)
    walk.draw(2)
    (ax,) = walk.figure.axes
    assert ax.lines[-1].get_xydata().tolist() == [[1, 1]]
    assert ax.images[0].get_array().ravel().tolist() == values[2].tolist()
    assert ax.images[0].get_clim() == (-17, 17)


@pytest.mark.parametrize(
    ("squares", "options"), [([], {}), ([6], {}), ([0], {"values": [1]}), ([0], {"captions": []})]
)
def test_a_walk_that_does_not_fit_its_map_is_refused(squares, options):
    with pytest.raises(ValueError, match=r"\w"):
        animate_walk(squares, ["S..", "..G"], **options)
