"""What holds for every picture of every result."""

import importlib
import inspect
import pkgutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

import unmix
from unmix._result import Result
from unmix.report.plots import figure_bytes, kinds

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # missing glyphs, failed layouts


def subclasses(cls):
    return {each for child in cls.__subclasses__() for each in (child, *subclasses(child))}


def test_every_public_result_is_among_the_examples(every_example):
    for module in pkgutil.walk_packages(unmix.__path__, "unmix."):
        if module.name.split(".")[1] not in ("__main__", "cli", "integrations", "tables"):
            importlib.import_module(module.name)
    public = {
        cls
        for cls in subclasses(Result)
        if cls.__module__.startswith("unmix.") and not cls.__name__.startswith("_")
        if not inspect.isabstract(cls)
    }
    assert len(public) > 20
    assert public == {type(result) for result in every_example}


def test_pictures_have_named_axes_and_a_legend_clear_of_the_data(example, example_name):
    result, settings = example(example_name), dict(mpl.rcParams.copy())
    variant = example_name in ("misfit", "weeks", "categories", "awkward")
    for kind in kinds(result)[: 2 if variant else None]:
        canvas = FigureCanvasAgg(Figure(figsize=(6, 4), dpi=60))
        ax = canvas.figure.subplots()
        assert result.plot(ax, kind=kind) is ax
        # A corner picture names the panel at its foot, and ridges are named by their ticks.
        named = ax.child_axes[-2] if kind == "corner" else ax
        assert named.get_xlabel() and (named.get_ylabel() or kind == "ridges") and named.has_data()
        if legend := ax.get_legend():
            box = legend.get_window_extent()
            assert ax.bbox.x0 - 1 <= box.x0 and box.x1 <= ax.bbox.x1 + 1, kind
            legend.set_visible(False)
            ax.set_axis_off()
        canvas.draw()
        if legend:
            pixels = np.asarray(canvas.buffer_rgba())[::-1]
            assert pixels[int(box.y0) : int(box.y1), int(box.x0) : int(box.x1)].min() == 255, kind
    assert dict(mpl.rcParams.copy()) == settings


@pytest.mark.parametrize("kind", ["mixture", "samples", "shares"])
def test_labels_stay_text(example, awkward_labels, kind):
    figure = Figure(figsize=(8, 6))
    example("awkward").plot(figure.subplots(), kind=kind, xlabel="$\\bad$")
    figure.draw_without_rendering()  # would raise if either formula were parsed
    texts = [text for text in figure.findobj(Text) if text.get_text()]
    for label in ["<script>", "$\\bad$", *awkward_labels[1:]]:
        showing = [text for text in texts if label in text.get_text()]
        assert showing and not any(text.get_parse_math() for text in showing), label


@pytest.mark.parametrize(
    ("format", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_files_are_the_same_each_time_and_in_threads(example, format, start):
    result = example("estimate")
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: figure_bytes(result, format), range(2))
    assert first.startswith(start) and first == second


def test_files_need_no_pyplot_and_plots_without_axes_join_it():
    script = """if True:
        import sys, matplotlib, pytest, unmix
        from unmix.report.plots import figure_bytes
        matplotlib.use("agg")
        law = unmix.Posterior.from_grid([0, 1], [1, 2])
        figure_bytes(law, "svg")
        assert "matplotlib.pyplot" not in sys.modules
        ax = law.plot()
        from matplotlib import pyplot
        assert pyplot.gcf() is ax.figure
        with pytest.raises(unmix.InputError):
            unmix.Shares.from_posterior("ab", law).plot(kind="posterior", group="c")
        assert len(pyplot.get_fignums()) == 1
    """
    prefix = f"import sys; sys.path.insert(0, {unmix.__path__[0] + '/..'!r})\n"
    subprocess.run([sys.executable, "-c", prefix + script], check=True)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("estimate", {"kind": "samples"}, "kind must be one of mixture, shares"),
        ("estimate", {"colour": "red"}, "no option colour; it takes .*marker"),
        ("estimate", {"marker": "spike"}, "marker must be one of"),
        ("estimate", {"kind": "posterior", "group": "x"}, "group must be one of"),
        ("density", {"level": 95}, "pass 0.95"),
        ("joint", {"columns": (0, 0)}, "two different places"),
    ],
)
def test_bad_options_are_named(example, name, options, message):
    with pytest.raises(unmix.InputError, match=message):
        example(name).plot(Figure().subplots(), **options)


def test_other_bad_arguments_are_named(example):
    with pytest.raises(unmix.InputError, match="format must be one of png"):
        figure_bytes(example("density"), "gif")
    with pytest.raises(unmix.InputError, match="not a list"):
        figure_bytes([1.0], "png")
    with pytest.raises(unmix.InputError, match="kind="):
        example("estimate").plot("shares")
