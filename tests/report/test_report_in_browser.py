import io
import re
from urllib.parse import urlencode
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from matplotlib.image import imread

import cherdask

TERMS = "Reliable terms"


def card(page, title):
    return page.locator(f".card:has(> h3:text-is('{title}'))")


def column(page, title, heading):
    table = card(page, title).locator("table")
    number = table.locator("th").all_text_contents().index(heading) + 1
    return table.locator(f"td:nth-child({number}):not(.dt-empty)").all_text_contents()


def settled(page):
    page.wait_for_function("() => document.querySelector('main').ariaBusy === 'false'", polling=50)


def chosen(page, key):
    return page.locator(f"#{key} > .controls h3")


def choose(page, key, name):
    page.get_by_label(f"Choose a {key}").fill(name)
    page.keyboard.press("Enter")
    settled(page)


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def drawn(plot, field):
    return plot.evaluate("(plot, field) => plot.data.map((trace) => trace[field])", field)


def middle_of(mark):
    mark.evaluate("(node) => node.scrollIntoView({block: 'center', inline: 'center'})")
    box = mark.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def check_print(page, title, rows):
    """It has every row of that table, and cuts nothing off."""
    page.emulate_media(media="print")
    # The width of an A4 or Letter page inside its margins. Printing resizes no window, so no figure is drawn anew.
    page.evaluate("document.body.style.width = '700px'; dispatchEvent(new Event('beforeprint'))")
    printed = card(page, title).locator("tbody tr").count()
    edges = page.locator("table, .plot").evaluate_all("(all) => all.map((each) => each.getBoundingClientRect().right)")
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    page.emulate_media(media="null")
    assert printed == rows and max(edges) <= 700
    assert card(page, title).locator("tbody tr").count() == min(rows, 15)


def check_taps(page, result):
    """They name a bar and a cell."""
    choose(page, "tumour", tumour := result["sample"].values[5])
    counts = result["counts"].sel(sample=tumour).to_series()
    bars = card(page, "Spectrum and reconstruction").locator(".bars .point")
    tallest = np.argmax(bars.evaluate_all("(bars) => bars.map((bar) => bar.getBBox().height)"))
    page.touchscreen.tap(*middle_of(bars.nth(tallest)))
    assert f"{counts.idxmax()}Mutations: {counts.max():,.0f}" in page.locator(".hovertext").all_text_contents()
    x, y = middle_of(card(page, "Where each signature acts").locator(".hm image"))
    page.touchscreen.tap(x - 45, y + 10)
    tip = card(page, "Where each signature acts").locator(".hovertext").text_content()
    assert re.match(r"Type02 × SIM1\d+ of 10 tumours", tip)


def test_every_report_leads_with_its_findings_and_is_legible_on_a_phone(opened, results, any_result):
    page = opened(any_result, phone=True)
    said, stated = page.locator("#findings li").all_text_contents(), any_result.attrs["summary"]
    assert said[0] == stated[0] and said[len(stated) :] == any_result.attrs["notes"]
    assert page.locator("section:not(:has(.card)), .plot:not(:has(svg))").count() == 0
    text = page.locator("main").text_content()
    assert not [word for word in ("NaN", "nan ", "undefined", "None", "_means") if word in text]
    assert page.locator("main :is(script, img), td :is(b, i), figcaption i").count() == 0
    assert page.evaluate("window.ran") is None
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    thinnest = """(texts) => Math.min(10, ...texts.filter((text) => text.textContent).map((text) =>
        parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b)))"""
    assert page.locator(".plot text").evaluate_all(thinnest) > 9.9  # pixels
    if any_result is results("exposures"):
        check_taps(page, any_result)


def test_the_address_holds_the_choices_through_links_and_history(opened, results):
    terms = cherdask.tables(results("fit"))["terms.csv"]
    first, second = "=1+1", "__proto__"
    page = opened(results("fit"), "#" + urlencode({"drug": first}))
    search = page.get_by_label(f"Search {TERMS}")

    def check(drug, typed):
        settled(page)
        titles = page.locator("#drug .card:has(h3:text('Response against')) figcaption b").all_text_contents()
        assert chosen(page, "drug").text_content() == drug
        assert sorted(titles) == sorted(terms.query("drug == @drug")["feature"])
        assert search.input_value() == typed
        assert (set(column(page, TERMS, "Drug")) == {second}) == bool(typed)

    check(first, "")
    assert 0 <= chosen(page, "drug").bounding_box()["y"] < 100
    choose(page, "drug", "TRAM")
    search.fill(second)
    card(page, TERMS).get_by_role("link", name=second).first.press("Enter")
    check(second, second)
    assert page.evaluate("document.activeElement.textContent") == second
    assert page.evaluate("document.activeElement.tagName") == "H3"
    # Until the reload, only figures that were drawn above come back, so their drawing is spared.
    page.evaluate("() => { Plotly.newPlot = (plot) => { plot.on = () => {}; }; }")
    page.go_back()
    check("Trametinib 9", second)
    assert 0 < card(page, TERMS).get_by_role("link", name=second).first.bounding_box()["y"] < 720
    assert card(page, "Response against each term").first.text_content().count("This drug was skipped") == 1
    page.go_back()
    check(first, "")
    page.go_forward()
    page.go_forward()
    page.reload()
    check(second, second)

    feature = card(page, TERMS).locator("td:nth-child(2) a").first
    name = feature.text_content()
    feature.click()
    assert chosen(page, "feature").text_content().startswith(f"{name} (")
    drugs = page.locator("#feature table").first.locator("td:first-child").all_text_contents()
    assert sorted(drugs) == sorted(terms.query("feature == @name")["drug"])
    choose(page, "drug", "aspirin")
    assert page.locator("#drug .card").count() == 0 and page.get_by_text("no page for that drug").is_visible()


def test_search_filters_sorting_and_print(opened, results):
    fit = results("fit")
    page, terms = opened(fit), cherdask.tables(fit)["terms.csv"]
    for drug in ("=1+1", "<script>window.ran=1</script>"):
        page.get_by_label(f"Search {TERMS}").fill(f"{drug.upper()} EXPRESSION")
        expected = terms.query("drug == @drug and layer == 'expression'")["feature"]
        assert sorted(column(page, TERMS, "Feature")) == sorted(expected) != []
    page.get_by_label(f"Search {TERMS}").fill("")
    page.get_by_label(f"Specific to a context in {TERMS}").select_option("yes")
    assert sorted(column(page, TERMS, "Feature")) == sorted(terms.query("context != 'all'")["feature"]) != []
    assert not re.search("!?=", " ".join(column(page, TERMS, "Acts in")))

    classes = cherdask.tables(fit)["classes.csv"]
    page.get_by_label("Class in Markers of drug classes").select_option("<u>first")
    expected = classes[classes["class"] == "<u>first"]["feature"].tolist()[:15]
    assert column(page, "Markers of drug classes", "Feature") == expected != []

    for typed, expected in [("MET", []), ("met", []), ("tram", ["Trametinib 9"]), ("1", 2), ("", 6)]:
        page.get_by_label("Search Drugs").fill(typed)
        found = column(page, "Drugs", "Drug")
        assert expected in (found, len(found))
    counts = sorted(fit["response"].count("sample").values)
    for order, expected in [("ascending", counts), ("descending", counts[::-1])]:
        card(page, "Drugs").locator("th", has_text="Samples").click()
        card(page, "Drugs").locator(f"th[aria-sort={order}]").wait_for()
        assert list(map(int, column(page, "Drugs", "Samples"))) == expected
    page.get_by_label(f"Specific to a context in {TERMS}").select_option("")
    check_print(page, TERMS, len(terms))


def test_wide_figures_and_long_tables_print_whole(opened, results):
    check_print(opened(results("signatures")), "Channels", 96)


def test_figures_and_tables_can_be_saved(opened, results):
    evaluation = results("evaluation")
    page = opened(evaluation, "#" + urlencode({"drug": "=1+1"}))
    figure = card(page, "CHER against each baseline").locator("figure").first
    name, content = saved(page, figure.get_by_role("button", name="SVG"))
    texts = " ".join(ElementTree.fromstring(content).itertext())
    legend = figure.locator(".legendtext").all_text_contents()
    assert name.endswith(".svg") and legend and all(text in texts for text in ["against each baseline", *legend])
    name, content = saved(page, figure.get_by_role("button", name="PNG"))
    picture = imread(io.BytesIO(content))
    assert name.endswith(".png") and picture.shape[1] > 1500 and picture[..., 3].min() == 1 and picture.std() > 0.01

    scores = cherdask.tables(evaluation)["scores.csv"]
    listing = page.locator("section > .cards > .card:has([aria-label='Search Scores'])")
    table = pd.read_csv(io.BytesIO(saved(page, listing.get_by_role("button", name="CSV"))[1]))
    assert len(table) == len(scores) > 15
    assert table["Drug"].tolist() == scores["drug"].replace("=1+1", "'=1+1").tolist()
    np.testing.assert_allclose(table[["R²", "R², 95% interval: high"]], scores[["r2", "r2_high"]], rtol=1e-5)
    page.get_by_label("Search Scores").fill("ridge")
    table = pd.read_csv(io.BytesIO(saved(page, listing.get_by_role("button", name="CSV"))[1]))
    np.testing.assert_allclose(table["R²"], scores.query("model == 'ridge'")["r2"], rtol=1e-5)
    copied = listing.locator("table").evaluate("(table) => table.innerText").strip("\n").split("\n")
    assert {line.count("\t") for line in copied} == {listing.locator("th").count() - 1}

    plot = card(page, "Observed against predicted").locator(".plot").first
    truth = evaluation.sel(drug="=1+1", model="cher")
    for axis, variable in [("x", "predicted"), ("y", "response")]:
        expected = truth[variable].where(truth["response"].notnull())
        np.testing.assert_allclose(np.array(drawn(plot, axis)[0], float), expected, atol=1e-3)
    assert all(map(str.startswith, drawn(plot, "hovertext")[0], evaluation["sample"].values))
