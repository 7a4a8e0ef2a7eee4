"""The figure with sliders, worked by keyboard on a dark phone with the network off."""

import numpy as np
import pytest

from modalit import ModaBoostClassifier, datasets
from modalit._book.explorer import explorer, fit_all
from modalit.models import Linear
from tests.browser import watch

pytestmark = pytest.mark.browser

ON_BLUE = """panel => [...panel.querySelectorAll("rect")].map((mark) => {
  const box = mark.getBBox();
  const centre = new DOMPoint(box.x + box.width / 2, box.y + box.height / 2);
  return panel.querySelector(".region").isPointInStroke(centre);
})"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    fits = fit_all(["plain", "mirrored"], [0.02, 0.15], [0.1, 0.25], ["log", "asymmetric"])
    path = tmp_path_factory.mktemp("explorer") / "figure.html"
    path.with_name("other.html").write_text("Elsewhere")
    link = '<a href="other.html">away</a>'
    path.write_text(
        f'<!doctype html><meta charset="utf-8">{explorer(fits, gamma=0.02).data}{link}', "utf-8"
    )
    return path.as_uri()


def assert_shows(figure, gamma, noise, loss="log", mirrored=False, rounds=None):
    """Each panel's numbers are those of a fresh fit that runs so many rounds."""
    X, y, weight = datasets.long_servedio(gamma, noise, mirrored=mirrored)
    points, clean = X[: len(y) // 2], y[: len(y) // 2]
    models = [Linear(intercept=mirrored), "tree", "adt", "knn", "lbp"]
    for model, text in zip(models, figure.locator(".numbers").all_inner_texts(), strict=True):
        clf = ModaBoostClassifier(model, loss, n_rounds=rounds).fit(X, y, sample_weight=weight)
        error = np.abs(clf.predict_proba(points)[:, 1] - np.where(clean, 1 - noise, noise)).mean()
        assert text.startswith(
            f"accuracy {clf.score(points, clean):.0%}\nposterior error {error:.3f}\n"
        )
    values = [str(gamma), str(noise), str(rounds or "last")]
    assert figure.locator("[data-value]").all_inner_texts() == values


def test_the_controls_show_what_the_package_computes(page, address):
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

    for key, rounds in [("Home", 1), ("ArrowRight", 2)]:
        figure.get_by_role("slider", name="round").press(key)
        assert_shows(figure, 0.15, 0.1, "asymmetric", mirrored=True, rounds=rounds)
    assert figure.evaluate("figure => figure.scrollWidth <= figure.clientWidth")
    assert figure.locator(".still").count() == 0
    assert faults == []


def test_after_the_back_button_the_panels_follow_the_controls(page, address):
    page.goto(address)
    figure = page.locator("figure.verdict")
    figure.get_by_role("slider", name="margin γ").press("End")
    figure.get_by_role("combobox", name="sample").select_option("mirrored")
    page.get_by_role("link", name="away").click()
    page.wait_for_url("**/other.html")
    page.go_back()
    figure.locator("[data-value=gamma]", has_text="0.15").wait_for()
    assert_shows(figure, 0.15, 0.25, mirrored=True)


def test_without_scripts_the_running_example_shows(chromium, address):
    with chromium.new_context(offline=True, java_script_enabled=False) as context:
        still = context.new_page()
        still.goto(address)
        figure = still.locator("figure.verdict")
        assert_shows(figure, 0.02, 0.25)
        assert figure.get_by_role("img").count() == 5
        assert figure.get_by_role("slider", name="margin γ").is_disabled()
        assert figure.get_by_text("The controls need JavaScript").is_visible()
