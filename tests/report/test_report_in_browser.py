import shutil
from importlib.util import find_spec

import numpy as np
import pytest

import cherdask

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser(require):
    require(shutil.which("chromium") and find_spec("playwright"), "needs Playwright, and chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture
def opened(browser, tmp_path):
    """Open a result's report. Afterwards, the page must have said nothing and asked for nothing."""
    page, path, events = browser.new_page(offline=True), tmp_path / "report.html", []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error.stack))
    page.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))

    def open_report(result):
        cherdask.write_report(result, path)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert events == [path.as_uri()]


def column(page, table, number):
    return page.get_by_role("table", name=table).locator(f"td:nth-child({number})").all_text_contents()


def test_every_report_leads_with_its_findings_and_draws_cleanly(opened, any_result):
    page = opened(any_result)
    assert page.locator("#findings li").all_text_contents() == [
        *any_result.attrs["summary"],
        *any_result.attrs["notes"],
    ]
    for drug in range(any_result.sizes.get("drug", 0)):
        page.select_option("#drug", index=drug)
        assert page.locator(".chooser h3").first.text_content().startswith(any_result["drug"].values[drug])
    assert page.locator(".drawn:not(:has(.card))").count() == 0
    text = page.locator("main").text_content()
    assert not [word for word in ("NaN", "nan ", "undefined", "None") if word in text]
    assert page.locator("main :is(script, img), td b, .panel header i").count() == 0
    assert page.evaluate("window.ran") is None
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_search_keeps_the_rows_with_every_word(opened, results):
    page, terms = opened(results("fit")), cherdask.tables(results("fit"))["terms.csv"]
    search = page.get_by_label("Search Reliable terms")
    for drug in ("=1+1", "<script>window.ran=1</script>"):
        search.fill(f"{drug.upper()} EXPRESSION")
        expected = terms.query("drug == @drug and layer == 'expression'")["feature"]
        assert sorted(column(page, "Reliable terms", 2)) == sorted(expected) != []
    search.fill("no such thing")
    assert column(page, "Reliable terms", 1) == []
    assert page.get_by_text("Nothing matches").is_visible()


def test_sorting_is_by_value_with_gaps_last(opened, results):
    page = opened(results("fit"))
    drugs = page.get_by_role("table", name="Drugs")
    counts = sorted(results("fit")["response"].count("sample").values)
    for expected in (counts, counts[::-1]):
        drugs.get_by_role("button", name="Samples").click()
        assert list(map(int, column(page, "Drugs", 2))) == expected
    for _ in range(2):
        drugs.get_by_role("button", name="Its frequency").click()
        assert column(page, "Drugs", 5)[-1] == ""
    drugs.locator("th button").first.click()
    names = column(page, "Drugs", 1)
    assert names.index("drug 9") < names.index("drug 10")


def test_pages_of_a_table_hold_every_row(opened, results):
    page = opened(results("signatures"))
    onward = page.locator(".card:has(table[aria-label=Channels])").get_by_role("button", name="Next")
    seen = column(page, "Channels", 1)
    while onward.is_enabled():
        onward.click()
        seen += column(page, "Channels", 1)
    assert seen == results("signatures")["channel"].values.tolist()


def test_a_drug_in_a_table_opens_its_own_samples(opened, results):
    evaluation = results("evaluation").sel(drug=["=1+1"])
    page = opened(results("evaluation"))
    page.get_by_label("Search Scores").fill("=1+1")
    page.get_by_role("table", name="Scores").get_by_role("button", name="=1+1").first.click()
    circles = page.locator(".chooser svg").first.locator("circle")
    drawn = np.array(circles.evaluate_all("all => all.map(c => [c.cx.baseVal.value, c.cy.baseVal.value])"))
    truth = np.column_stack([evaluation["predicted"].values[0], evaluation["response"].values])
    truth = truth[~np.isnan(truth).any(axis=1)]
    for axis, direction in enumerate([1, -1]):
        line = np.polyfit(truth[:, axis], drawn[:, axis], 1)
        assert np.sign(line[0]) == direction
        assert np.abs(np.polyval(line, truth[:, axis]) - drawn[:, axis]).max() < 1  # pixel
