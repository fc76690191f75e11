"""The pages, in a real browser."""

import os
import re
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from tabstudy.core import filesystem
from tabstudy.report import contents
from tabstudy.report.pages import render_index_page, render_study_page
from tests.report.cases import build_evidence
from tests.support import generate_frame, make_model_config, make_recipe

pytestmark = pytest.mark.long

SCRIPT = "<script>window.ran=1</script>"
LINK = '<a href="#x">y</a>'
LONG_NAME = "An_extremely_long_column_name_with_no_space_in_it_at_all_0123456789"
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--enable-unsafe-swiftshader",
]
# Finds labels that overflow their chart or overlap, and text that overflows its card.
FIND_CLIPPED_TEXT_JS = """() => {
  const clipped = [], box = element => element.getBoundingClientRect();
  const isOutside = (a, b) => a.left < b.left - 1 || a.right > b.right + 1 || a.top < b.top - 1 || a.bottom > b.bottom + 1;
  const overlaps = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 2 && b.top < a.bottom - 2;
  for (const chart of document.querySelectorAll(".chart")) {
    const labels = [...chart.querySelectorAll("svg text")].filter(text => box(text).width);
    for (const [index, label] of labels.entries()) {
      const collides = labels.slice(0, index).some(other => overlaps(box(label), box(other)));
      if (collides || isOutside(box(label), box(chart))) clipped.push(`${chart.closest("section").id}: ${label.textContent}`);
    }
  }
  for (const card of document.querySelectorAll(".card"))
    if (card.scrollWidth > card.clientWidth) clipped.push(card.textContent);
  return clipped;
}"""  # noqa: E501
COLLECT_TOOLTIPS_JS = """() => [...document.querySelectorAll(".chart")].flatMap(
  chart => chart.data.filter(trace => trace.hoverinfo !== "skip").map(trace => trace.hovertext))"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Build two reports: sample data with an allowed leak, and a regression with unusual names."""
    searched = make_recipe(
        "tree", search={"space": {"max_depth": [2, 4], "ccp_alpha": [0.0, 1e-5]}}
    )
    leaky = generate_frame(3).assign(tell=lambda rows: rows["y"].str.upper())
    sample = build_evidence(
        leaky,
        models={"tree": searched.model, "linear": make_model_config("logistic")},
        features={"raw": {"out": {"kind": "drop", "columns": ["tell"]}}},
        allow={"tell": "It is known in time"},
        report={"subgroups": ["kind"]},
    )
    dataset = sample.summary.dataset.model_copy(update={"source": "sample"})
    sample = replace(sample, summary=sample.summary.model_copy(update={"dataset": dataset}))

    frame = generate_frame(0).replace({"red": LINK, "blue": "=1+1", "green": LONG_NAME})
    frame = frame.assign(y=frame["y"] / 1e5, **{LONG_NAME: frame["b"] ** 2 * 1e6})
    edge_case = build_evidence(
        frame.rename(columns={"a": SCRIPT, "b": "=1+1"}),
        models={"tree": make_model_config("tree"), LONG_NAME[:60]: make_model_config("ridge")},
        features={"raw": {"clusters": {"kind": "kmeans"}}},
        metrics=["rmse", "r2"],
        question=LONG_NAME,
    )
    directory, reports = tmp_path_factory.mktemp("site"), []
    for name, inputs in {
        "sample": sample,
        "odd": replace(edge_case, coverage={"0.9": 0.9}),
    }.items():
        report = contents.build_report(replace(inputs, name=name))
        (directory / name).mkdir()
        contents.save_report(report, directory / name)
        filesystem.write_text(directory / f"{name}.html", render_study_page(report))
        reports.append(report)
    filesystem.write_text(directory / "index.html", render_index_page(reports))
    return directory


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium") and not os.getenv("CI"):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS
        )


@pytest.fixture
def open_page(browser, site):
    """Yield a function that opens a page. Any page error or network request fails the test."""
    errors, pages = [], []

    def open_url(name, width, **options):
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("pageerror", errors.append)
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("file:", "data:")) or errors.append(request.url)
            ),
        )
        page.goto((site / f"{name}.html").as_uri())
        pages.append(page)
        return page

    yield open_url
    for page in pages:
        page.close()
    assert errors == []


def wait_until_drawn(chart):
    chart.evaluate("chart => chart.scrollIntoView({block: 'center'})")
    chart.page.wait_for_function(
        "chart => chart.matches('.drawn') && chart.layout.width === chart.clientWidth",
        arg=chart.element_handle(),
    )
    return chart


def read_tooltip(page, panel, marker_selector):
    chart = wait_until_drawn(page.locator(f"#{panel} .chart").first)
    box = chart.locator(marker_selector).first.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    tooltip = chart.locator(".hovertext")
    inner, outer = tooltip.bounding_box(), chart.bounding_box()
    assert outer["x"] - 1 <= inner["x"] <= outer["x"] + outer["width"] - inner["width"] + 1
    return " ".join(tooltip.locator(".line").all_text_contents())


@pytest.mark.parametrize("name", ["sample", "odd"])
def test_page_layout_and_tooltips(open_page, name):
    page = open_page(name, 390)
    charts = page.locator(".chart").all()
    assert page.evaluate("typeof Plotly") == "undefined"
    wait_until_drawn(charts[0])
    assert page.locator(".chart.drawn").count() < len(charts) / 4
    for width in (390, 768, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        for chart in charts:
            wait_until_drawn(chart)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(FIND_CLIPPED_TEXT_JS) == []
        assert min(cell.bounding_box()["width"] for cell in page.locator(".shaded").all()[:9]) > 30

        score, interval = page.locator("#scorecard td").first.inner_text().split("\n")
        tooltip = read_tooltip(page, "scorecard", ".point")
        assert tooltip.endswith(f": {score} 95% interval: {interval}")
        assert re.search(r"rows: \d+ \(.*%\)$", read_tooltip(page, "target", ".point"))
    for tooltips in page.evaluate(COLLECT_TOOLTIPS_JS):
        for tooltip in tooltips:
            assert re.fullmatch(r"<b>.+</b><br>.+:.+", tooltip)
            assert not re.search(r"\de[+-]\d|\bnan\b|\.\d*[1-9]\d{5}", tooltip)

    text = page.locator("body").inner_text()
    assert not re.search(r"\de[+-]\d|\bnan\b", text)
    if name == "sample":
        assert "Generated rows" in text
        assert "The study's reason: It is known in time" in text
        assert "Of 4 candidates" in text
    else:
        assert {SCRIPT, LINK, "=1+1"} <= set(page.locator("svg text").all_text_contents())
        assert page.evaluate("window.ran") is None
        assert page.locator("svg a").count() == 0


@pytest.mark.parametrize("width", [390, 1280])
def test_index_page_layout_and_links(open_page, width):
    page = open_page("index", width)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.evaluate(FIND_CLIPPED_TEXT_JS) == []
    page.click("h2 >> text=sample")
    assert page.locator("nav .caution").inner_text() == "sample data"


@pytest.mark.parametrize("panel", ["tests", "cluster_view"])
def test_swipe_on_chart_scrolls_page(open_page, panel):
    page = open_page("odd", 390, has_touch=True, is_mobile=True)
    box = wait_until_drawn(page.locator(f"#{panel} .chart")).bounding_box()
    before, touch = page.evaluate("scrollY"), page.context.new_cdp_session(page)
    x, y = box["x"] + 0.7 * box["width"], box["y"] + 0.3 * box["height"]
    for event_type, offset_y in [
        ("touchStart", 0),
        *(("touchMove", step) for step in (20, 60, 120)),
    ]:
        touch.send(
            "Input.dispatchTouchEvent",
            {"type": event_type, "touchPoints": [{"x": x, "y": y + offset_y}]},
        )
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function("before => scrollY < before - 50", arg=before, timeout=10_000)


def test_each_panel_links_to_its_csv(site):
    linked = set(re.findall(r'href="tables/odd/(\w+\.csv)"', (site / "odd.html").read_text()))
    assert linked == {path.name for path in (site / "odd/tables").iterdir()}


def test_csv_escapes_formulas(site):
    assert "'=1+1" in set(pd.read_csv(site / "odd/tables/statistics.csv")["column"])
