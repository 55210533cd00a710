import re
import shutil

import pytest
from playwright.sync_api import expect

from services.roles import Role
from tests.browser.site import go, settle
from tests.browser.test_cohorts import TALL, add, pick
from tests.browser.test_leaderboard import press
from tests.cohorts.synthetic import clean_rows, traces, write

SLOW = 180_000


def tick(page, *titles):
    for title in titles:
        page.get_by_text(title, exact=True).click()
        settle(page)


def new_run(site, tmp_path):
    archive = shutil.make_archive(tmp_path / "x", "zip", write(tmp_path / "ward", clean_rows()))
    page = site.person(Role.ADMIN, viewport=TALL)
    go(page, "Runs")
    expect(page.get_by_text("There is no cohort yet")).to_be_visible()
    go(page, "Cohorts")
    add(page, "Ward 3", archive)
    go(page, "Runs")
    pick(page, "Task", "Multi-class: one diagnosis out of several")
    return page


def test_a_quick_run_is_ranked_and_kept(site, tmp_path, home):
    page = new_run(site, tmp_path)
    tick(page, "ResNet-18", "DenseNet-121", "MobileNetV3")
    page.get_by_role("button", name=re.compile(r"\bRun$")).click()
    expect(page.get_by_text("Finished. 2 of 2 techniques are ranked")).to_be_visible(timeout=SLOW)
    press(page, "Offer it in the reading room")
    expect(page.get_by_text("is in the reading room")).to_be_visible()
    press(page, "See the leaderboard")
    expect(page.get_by_role("table", name="Ranking", exact=True)).to_contain_text("dwt-hu-svm")
    assert not traces(home)


@pytest.mark.long
def test_a_run_is_started_cancelled_resumed_outlives_a_restart_and_is_kept(site, tmp_path, home):
    page = new_run(site, tmp_path)
    tick(page, "DWT + Hu moments, ANN", "ResNet-18", "DenseNet-121", "Fine-tuned", "Frozen")
    page.get_by_role("textbox", name="Other networks").fill("nonesuch")
    tick(page, "More settings")
    page.get_by_role("spinbutton", name="Epochs").fill("8")
    page.keyboard.press("Enter")
    expect(page.get_by_text("mobilenetv3+finetune, dwt-hu-svm, timm")).to_be_visible()
    site.screenshot(page, "new")
    page.get_by_role("button", name=re.compile(r"\bRun$")).click()

    expect(page.get_by_text("Loss (lower is better)")).to_be_visible(timeout=SLOW)
    expect(page.get_by_text("min left")).to_be_visible()
    page.screenshot(path=tmp_path / "running.png")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("The work that was done is kept")).to_be_visible()
    site.screenshot(page, "cancelled")
    press(page, "Resume")
    expect(page.get_by_role("row", name="mobilenetv3+finetune Running")).to_be_visible(timeout=SLOW)

    site.stop()
    site.start()
    page.goto("/runs")
    expect(page.get_by_text("Finished. 2 of 3 techniques are ranked")).to_be_visible(timeout=SLOW)
    expect(page.get_by_text("timm has no network 'nonesuch'")).to_be_visible()
    press(page, "Offer it in the reading room")
    expect(page.get_by_text("ward-3-mobilenetv3-finetune is in the reading room")).to_be_visible()
    site.screenshot(page, "finished")

    press(page, "See the leaderboard")
    expect(page.get_by_role("table", name="Ranking", exact=True)).to_contain_text("+finetune")
    site.screenshot(page, "leaderboard")
    assert not traces(home)
