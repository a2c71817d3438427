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
from cherdask.channels import CHANNELS

FIGURES = {
    "fit": "terms effects evidence feature biomarkers similarity transfer",
    "evaluation": "scores comparison wins predictions",
    "replication": "replication",
    "exposures": "exposures prevalence tumour_fit spectrum activities",
    "extraction": "signatures stability matches exposures",
    "signatures": "signatures modes coclustering rank exposures group_fit matches stability nmf",
}
ITEMS = {
    "drug": lambda result: "=1+1",
    "feature": lambda result: cherdask.tables(result)["terms.csv"]["feature"][0],
    "tumour": lambda result: result["sample"].values[5],
}


def draw(name, result):
    function = getattr(plot, name)
    return function(
        result, *(item(result) for key, item in ITEMS.items() if key in inspect.signature(function).parameters)
    )


def bar_heights(axes):
    return np.array([np.ptp(path.vertices[:4, 1]) for path in axes.collections[0].get_paths()])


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


def test_effects_by_context_are_those_of_the_table(results):
    effects = cherdask.tables(results("fit"))["effects.csv"].query("drug == '=1+1'").dropna(subset="effect")
    panels = {axes.get_title("left"): axes for axes in plot.effects(results("fit"), "=1+1").axes}
    for (feature, layer), rows in effects.groupby(["feature", "layer"]):
        axes = panels.pop(f"{feature} ({layer})")
        points = np.ma.vstack([each.get_offsets() for each in axes.collections[1::2]])
        drawn = {tick_texts(axes.yaxis)[int(y)].split()[0]: x for x, y in np.ma.compress_rows(points)}
        assert drawn == dict(zip(rows["context"].str.removeprefix("tissue="), rows["effect"], strict=True))
    assert not panels and len(effects)


def test_a_choice_of_drugs_limits_a_figure(results):
    drugs = ["=1+1", "__proto__"]
    for draw_across in (plot.biomarkers, plot.similarity):
        assert sorted(tick_texts(draw_across(results("fit"), drugs=drugs).axes[0].xaxis)) == drugs
    r2 = results("evaluation")["score"].sel(drug=drugs, model="cher", metric="r2")
    points = plot.comparison(results("evaluation"), drugs=drugs).axes[0].collections
    np.testing.assert_allclose(sorted(y for each in points for _, y in each.get_offsets()), sorted(r2), atol=1e-6)


def test_the_order_of_a_result_does_not_change_a_figure(results):
    def picture(result, name):
        draw(name, result).savefig(saved := io.BytesIO(), format="raw", dpi=30)
        return saved.getvalue()

    for kind, name, dims in [("fit", "terms", "drug term shown"), ("exposures", "spectrum", "channel signature")]:
        turned = results(kind).isel(dict.fromkeys(dims.split(), slice(None, None, -1)))
        assert picture(turned, name) == picture(results(kind), name)


def test_a_tumours_figures_show_its_own_counts_and_intervals(results):
    result = results("exposures")
    tumour = result.isel(sample=7, drop=True).sel(channel=list(CHANNELS["SBS96"]))
    axes = plot.spectrum(result, result["sample"].values[7]).axes[0]
    np.testing.assert_array_equal(bar_heights(axes), tumour["counts"])
    np.testing.assert_allclose(axes.collections[1].get_offsets()[:, 1], tumour["profile"] @ tumour["exposure"])
    axes = plot.activities(result, result["sample"].values[7]).axes[0]
    called = [tumour.sel(signature=name) for name in tick_texts(axes.yaxis) if tumour["exposure"].sel(signature=name)]
    assert len(called) == np.count_nonzero(tumour["exposure"])
    for signature, segment in zip(called, axes.collections[0].get_segments(), strict=False):
        np.testing.assert_allclose(segment[:, 0], [signature["low"], signature["high"]], atol=0.5)


def test_an_extracted_signature_that_is_known_goes_by_both_names(results):
    legend = [text.get_text().strip() for text in plot.exposures(results("extraction")).axes[0].get_legend().texts]
    known = cherdask.tables(results("extraction"))["matches.csv"].query("verdict == 'known'")
    titles = known["signature"] + " (" + known["nearest"] + np.where(known["flat"], "-like)", ")")
    assert {name for name in legend if "(" in name} == set(titles) != set()


def test_a_replication_shows_the_new_samples_apart(results):
    result = results("replication")
    statuses = result["status"].copy(data=result["status"].values[:, [0, 0]])
    result = result.assign(status=statuses, other_effect=result["other_effect"].fillna(7))
    new, both, _ = plot.replication(result).axes
    assert {y for each in new.collections for _, y in each.get_offsets()} == {7}
    assert "in new samples" in new.texts[0].get_text() and "the fit had too" in both.texts[0].get_text()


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
    with pytest.raises(cherdask.InputError, match="without that selection"):
        plot.comparison(results("evaluation").sel(model=["ridge"]))
    with pytest.raises(cherdask.InputError, match="No sample is selected"):
        cherdask.write_report(results("exposures").isel(sample=[]), "memory://report.html")
    with pytest.raises(cherdask.InputError, match="of the kind 'fit'"):
        plot.biomarkers(results("evaluation"))


def test_each_channel_has_its_place_height_and_colour(results):
    result = results("signatures")
    colours = {"C>A": "#03bdef", "C>G": "#010101", "C>T": "#e42926", "T>A": "#cbcaca"}
    colours |= {"T>C": "#a2cf63", "T>G": "#ecc7c5"}
    order = [f"{left}[{change}]{right}" for change in colours for left in "ACGT" for right in "ACGT"]
    for cluster, axes in enumerate(plot.signatures(result).axes):
        expected = 100 * result["signature"].isel(cluster=cluster).sel(channel=order)
        np.testing.assert_allclose(bar_heights(axes), expected)
        assert list(map(to_hex, axes.collections[0].get_facecolor())) == [colours[channel[2:5]] for channel in order]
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
        panels = {axes.get_title("left"): axes for axes in plot.terms(fit, drug).axes}
        for term in rows.itertuples():
            axes = panels[term.feature]
            outside, inside = (points.get_offsets()[:, 1].compressed() for points in axes.collections)
            assert sorted([*outside, *inside]) == sorted(response)
            assert len(inside) == fit["response"].sel(drug=drug)[fit["member"].sel(context=term.context)].count()
            if term.layer == "expression":
                slopes = [np.polyfit(*line.get_xydata()[:2].T, 1)[0] for line in axes.lines]
                assert np.isclose(slopes, term.coefficient, rtol=1e-4).any()
