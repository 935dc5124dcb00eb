"""The demo's two questions that are marked by hand, and what the generated students answer."""

import base64
import io
import json
from typing import NamedTuple

from matplotlib.figure import Figure

POINTS = 5
SETTINGS = """
[questions.explanation]
title = "Why Euler's method gains energy"
points = 3
manual = true
rubric = [
    { text = "Derives the factor 1 + z² for one step", points = 1.5 },
    { text = "Concludes that the energy grows for every step size", points = 1 },
    { text = "Says that a smaller step only slows the growth", points = 0.5 },
]

[questions.portrait]
title = "A phase portrait"
points = 2
manual = true
rubric = [
    { text = "One of the two methods is missing", points = -1 },
    { text = "The axes have no labels", points = -0.5 },
    { text = "Nothing says which curve is which", points = -0.5 },
]
"""
SHEET = r"""
## 10. Why Euler's method gains energy (`explanation`, 3 points)

Show by what factor one Euler step multiplies the spring's energy, for $z = \Delta\sqrt{k/m}$.
Can a smaller step cure this?

## 11. A phase portrait (`portrait`, 2 points)

Plot the spring's velocity against its position, for Euler's method and for RK4.
"""
_START = "spring, np.array([1.0, 0.0]), lambda x, t: np.zeros(1), 0, 12, 60"
MODEL = rf'''

# %% explanation
# BEGIN SOLUTION
r"""
With $w = x + i v/\omega$ the spring is $\dot w = -i\omega w$, and its energy is proportional to $|w|^2$.
One step gives

$$|w_{{n+1}}|^2 = |1 - iz|^2\,|w_n|^2 = (1 + z^2)\,|w_n|^2.$$

The factor exceeds 1 for **every** $\Delta > 0$. Up to a time $T$ the energy grows by about
$e^{{\omega^2 T \Delta}}$, so a smaller step only slows it.
"""
# END SOLUTION


# %% portrait
def orbit(step: Step) -> Array:
    """The spring's states over two periods."""

    def spring(x: Array, u: Array, t: float) -> Array:
        return np.array([x[1], -x[0]])

    return simulate(step, {_START})[0]


def draw_portrait(ax) -> None:
    # BEGIN SOLUTION
    ax.plot(*orbit(euler_step).T, label="Euler")
    ax.plot(*orbit(rk4_step).T, label="RK4")
    ax.set(xlabel="position", ylabel="velocity", aspect="equal")
    ax.legend()
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    draw_portrait(plt.subplots(figsize=(4.5, 3.6))[1])
    plt.show()
'''


class Written(NamedTuple):
    text: str
    items: tuple[int, ...] = ()
    """Those of the rubric that apply, from 0."""
    score: float = 0
    comment: str = ""


EXPLANATIONS = [
    Written(
        r"""
$E_{n+1} = \frac{k}{2}(x + \Delta v)^2 + \frac{m}{2}(v - \Delta \frac{k}{m} x)^2 = (1 + z^2) E_n$,
since the cross terms cancel. So $E_N = (1 + z^2)^N E_0$ always grows.
Halving $\Delta$ halves the exponent, but never makes it 0.
""",
        (0, 1, 2),
        3,
    ),
    Written(
        "The tangent to a circle always lies outside it, so every step ends further out, whatever its size.",
        (1,),
        1,
        "A good picture, but the question asks for the factor.",
    ),
    Written(
        "Rounding errors add up. A smaller step cures it.",
        (),
        0,
        "The growth is there in exact arithmetic too.",
    ),
]
_CURVES = 'ax.plot(*orbit(euler_step).T, label="Euler")\nax.plot(*orbit(rk4_step).T, label="RK4")\n'
PORTRAITS = [
    Written(_CURVES + 'ax.set(xlabel="x", ylabel="v")\nax.legend()', (), 2),
    Written(_CURVES + "ax.legend()", (1,), 1.5),
    Written("ax.plot(*orbit(euler_step).T)", (0, 1), 0.5, "Draw RK4's orbit too."),
]
LEFT_TO_MARK = (
    [
        Written(
            r"""
Euler's step is $x_{n+1} = (I + \Delta A)\,x_n$, and in units where $k = m = 1$

$$I + \Delta A = \begin{pmatrix} 1 & z \\ -z & 1 \end{pmatrix}.$$

This is a rotation times $\sqrt{1 + z^2}$, so the energy $E = \frac{1}{2}\|x\|^2$ is multiplied by $1 + z^2$.
That is more than 1 however small the step is.
"""
        ),
        Written(r"The eigenvalues of one step are $1 \pm iz$, so the energy grows by $\sqrt{1 + z^2} > 1$."),
        Written(r"""
The global error is $O(\Delta)$, so:

- with $\Delta = 0.5$ my energy grew 7,500 times;
- with $\Delta = 0.01$ it grew by 22%, which is *slower* but still growth.
"""),
    ],
    [
        Written(_CURVES + "ax.legend(loc='lower right')"),
        Written(_CURVES + 'ax.set(xlabel="x", ylabel="v", aspect="equal")\nax.legend()'),
        Written('ax.plot(*orbit(rk4_step).T, "o")\nax.set(xlabel="x", ylabel="v")'),
    ],
)
BLANK = Written("", (), 0, "There is no answer.")


def with_saved_figure(notebook: str) -> str:
    """As if the student had run its last cell, which draws the portrait."""
    figure, picture = Figure((4.5, 3.6), layout="tight"), io.BytesIO()
    ax = figure.subplots()
    for label, factor in {"Euler": 1 - 0.2j, "RK4": 0.98007 - 0.19867j}.items():
        ax.plot([(factor**n).real for n in range(61)], [(factor**n).imag for n in range(61)], label=label)
    ax.set(xlabel="x", ylabel="v")
    ax.legend()
    figure.savefig(picture, format="png")
    data = {"image/png": base64.b64encode(picture.getvalue()).decode()}
    cells = json.loads(notebook)
    cells["cells"][-1]["outputs"] = [{"output_type": "display_data", "data": data, "metadata": {}}]
    return json.dumps(cells, indent=1)


def derivation_as_pdf() -> bytes:
    figure, file = Figure((8.3, 3.2)), io.BytesIO()
    lines = (
        "Question 10",
        r"Let $w = x + iv/\omega$. One Euler step gives $w_{n+1} = (1 - iz)\,w_n$.",
        r"The energy is $\frac{k}{2}|w|^2$, so it is multiplied by $1 + z^2 > 1$.",
    )
    for number, line in enumerate(lines):
        figure.text(0.08, 0.8 - 0.22 * number, line, size=15)
    figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    return file.getvalue()
