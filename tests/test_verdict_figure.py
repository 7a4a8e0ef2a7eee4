"""The figure with sliders, worked by keyboard on a dark phone with the network off."""

import numpy as np
import pytest

from modalit import ModaBoostClassifier, datasets
from modalit.models import Linear
from tests.test_site import page, site, watch  # noqa: F401

pytestmark = pytest.mark.browser

ON_BLUE = """panel => [...panel.querySelectorAll("rect")].map((mark) => {
  const box = mark.getBBox();
  const centre = new DOMPoint(box.x + box.width / 2, box.y + box.height / 2);
  return panel.querySelector(".region").isPointInStroke(centre);
})"""


@pytest.fixture
def address(site):  # noqa: F811
    return (site / "book/models/verdict.html").as_uri()


def assert_shows(figure, gamma, noise, loss="log", mirrored=False):
    """The line's numbers are those of a fresh fit, and the other four are at the posterior."""
    X, y, weight = datasets.long_servedio(gamma, noise, mirrored=mirrored)
    clf = ModaBoostClassifier(Linear(intercept=mirrored), loss).fit(X, y, sample_weight=weight)
    X, y = X[: len(y) // 2], y[: len(y) // 2]
    accuracy = np.mean((clf.raw_score(X) > 0) == y)
    error = np.abs(clf.predict_proba(X)[:, 1] - np.where(y, 1 - noise, noise)).mean()
    line, *others = figure.locator(".numbers").all_inner_texts()
    assert line == f"accuracy {accuracy:.0%}\nposterior error {error:.3f}\nnever at Bayes"
    assert [text.partition("\nBayes")[0] for text in others] == [
        "accuracy 100%\nposterior error 0.000"
    ] * 4
    assert figure.locator("[data-value]").all_inner_texts() == [str(gamma), str(noise)]


def test_the_controls_show_what_the_package_computes(page, address):  # noqa: F811
    faults = watch(page)
    page.goto(address)
    figure = page.locator("figure.verdict")
    line, tree = figure.locator(".panel").all()[:2]
    assert_shows(figure, 0.02, 0.25)
    assert line.evaluate(ON_BLUE) == [True, False, False, True]

    margin = figure.get_by_role("slider", name="margin γ")
    margin.press("End")
    assert margin.get_attribute("aria-valuetext") == "0.15"
    assert_shows(figure, 0.15, 0.25)
    assert line.evaluate(ON_BLUE) == [True] * 4

    for key in ["Tab", "ArrowLeft"]:
        page.keyboard.press(key)
    assert_shows(figure, 0.15, 0.1)

    figure.get_by_role("combobox", name="sample").select_option("mirrored")
    figure.get_by_role("combobox", name="loss").select_option("asymmetric")
    assert_shows(figure, 0.15, 0.1, "asymmetric", mirrored=True)
    assert tree.evaluate(ON_BLUE) == [True] * 4 + [False] * 4
    assert figure.evaluate("figure => figure.scrollWidth <= figure.clientWidth")
    assert figure.locator(".still").count() == 0
    assert faults == []


def test_without_scripts_the_running_example_shows(chromium, address):
    with chromium.new_context(offline=True, java_script_enabled=False) as context:
        still = context.new_page()
        still.goto(address)
        figure = still.locator("figure.verdict")
        assert_shows(figure, 0.02, 0.25)
        assert figure.get_by_role("img").count() == 5
        assert figure.get_by_role("slider", name="margin γ").is_disabled()
        assert figure.get_by_text("The controls need JavaScript").is_visible()
