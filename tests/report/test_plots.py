import inspect
import io
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_hex

import cherdask
from cherdask import plot

FIGURES = {
    "fit": "terms evidence biomarkers similarity transfer",
    "evaluation": "scores comparison predictions",
    "signatures": "signatures modes coclustering rank exposures group_fit matches stability nmf",
}


def draw(name, result):
    function = getattr(plot, name)
    return function(result, "=1+1") if "drug" in inspect.signature(function).parameters else function(result)


def tick_texts(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in FIGURES for name in FIGURES[kind].split()])
def test_figures_save_as_svg_with_names_as_text(results, kind, name):
    style, saved = dict.copy(matplotlib.rcParams), io.BytesIO()
    figure = draw(name, results(kind))
    figure.savefig(saved, format="svg")  # The names would be errors as mathtext.
    assert figure.axes and b"</text>" in saved.getvalue()
    assert dict.copy(matplotlib.rcParams) == style


def test_a_figure_saves_as_pdf_and_shows_in_a_notebook(results):
    figure, saved = plot.signatures(results("unlabelled")), io.BytesIO()
    figure.savefig(saved, format="pdf")
    assert saved.getvalue().startswith(b"%PDF") and b"/Type3" not in saved.getvalue()
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_long_context_names_do_not_squeeze_the_panels(results):
    fit = results("fit")
    wordy = {
        name: "a subtype with a very long and winding name: " + fit[name].values for name in ("split", "split_rest")
    }
    fit = fit.assign({name: ("split", values) for name, values in wordy.items()})
    for drug in set(cherdask.tables(fit)["terms.csv"]["drug"]):
        figure = plot.terms(fit, drug)
        figure.savefig(io.BytesIO(), format="png")
        assert min(axes.get_position().width for axes in figure.axes) * figure.get_figwidth() > 2.4  # inches


def test_pyplot_is_left_alone():
    code = "import sys, cherdask.plot; sys.exit('matplotlib.pyplot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("kind", "name", "reason"),
    [
        ("nothing reliable", "terms", "No term is reliable"),
        ("nothing reliable", "biomarkers", "No term is reliable"),
        ("nothing reliable", "transfer", "Nothing was transferred"),
        ("one drug, no splits", "similarity", "one drug"),
    ],
)
def test_an_empty_figure_says_why(results, kind, name, reason):
    figure = draw(name, results(kind))
    assert not figure.axes and reason in figure.texts[0].get_text()


def test_wrong_requests_name_the_remedy(results):
    with pytest.raises(cherdask.InputError, match="--compare"):
        plot.matches(results("unlabelled"))
    with pytest.raises(cherdask.InputError, match="no drug 'aspirin'"):
        plot.terms(results("fit"), "aspirin")
    with pytest.raises(cherdask.InputError, match="of the kind 'fit'"):
        plot.biomarkers(results("evaluation"))


def test_each_channel_has_its_place_height_and_colour(results):
    result = results("signatures")
    colours = {"C>A": "#03bdef", "C>G": "#010101", "C>T": "#e42926", "T>A": "#cbcaca"}
    colours |= {"T>C": "#a2cf63", "T>G": "#ecc7c5"}
    order = [f"{left}[{change}]{right}" for change in colours for left in "ACGT" for right in "ACGT"]
    for cluster, axes in enumerate(plot.signatures(result).axes):
        drawn = np.zeros(96)
        for boxes in axes.collections[:-1]:
            for corners in (path.vertices[:4] for path in boxes.get_paths()):
                if corners[0, 1] == 0:
                    place = round(corners[:, 0].mean())
                    drawn[place] = corners[:, 1].max()
                    assert to_hex(boxes.get_facecolor()[0]) == colours[order[place][2:5]]
        np.testing.assert_allclose(drawn, 100 * result["signature"].sel(channel=order, cluster=cluster))
        assert tick_texts(axes.xaxis) == [channel[0] + channel[2] + channel[6] for channel in order]


def test_indels_are_numbered_as_the_field_numbers_them(results):
    ticks = tick_texts(plot.signatures(results("ID83")).axes[0].xaxis)
    assert ticks[:6] == ticks[24:30] == ["1", "2", "3", "4", "5", "6+"]
    assert ticks[12:18] == ticks[48:54] == ["0", "1", "2", "3", "4", "5+"]
    assert ticks[72:] == ["1", "1", "2", "1", "2", "3", "1", "2", "3", "4", "5+"]


def test_the_heatmap_holds_each_term_with_its_sign(results):
    axes, terms = plot.biomarkers(results("fit")).axes[0], cherdask.tables(results("fit"))["terms.csv"]
    cells, rows, drugs = axes.images[0].get_array(), tick_texts(axes.yaxis), tick_texts(axes.xaxis)
    assert cells.count() == len(terms) > 0
    for term in terms.itertuples():
        cell = cells[rows.index(f"{term.feature} ({term.layer})"), drugs.index(term.drug)]
        assert cell == np.sign(term.coefficient) * term.frequency


def test_a_terms_panel_shows_its_samples_and_its_effect(results):
    fit = results("fit")
    terms = cherdask.tables(fit)["terms.csv"]
    assert terms["context"].nunique() > 1
    for drug, rows in terms.groupby("drug"):
        response = fit["response"].sel(drug=drug).dropna("sample").values
        for axes, term in zip(plot.terms(fit, drug).axes, rows.itertuples(), strict=True):
            drawn = np.concatenate([points.get_offsets()[:, 1].compressed() for points in axes.collections])
            assert axes.get_title("left") == term.feature and sorted(drawn) == sorted(response)
            if term.layer == "expression":
                slopes = [np.polyfit(*line.get_data(), 1)[0] for line in axes.lines]
                assert np.isclose(slopes, term.coefficient, rtol=1e-4).any()
