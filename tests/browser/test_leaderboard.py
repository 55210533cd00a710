from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from benchmarks.bootstrap import synthetic_predictions
from core.decision.judgement import Judgement
from core.decision.pairwise_table import judgement_csv
from core.evaluation.task import TaskKind
from core.upload import Upload
from services.accounts import find_admin
from services.benchmarks import Run, list_benchmarks, store_run
from services.leaderboard.recompute import recompute
from services.roles import Role
from tests.browser.questionnaire import choose, ranked
from tests.browser.site import go, settle
from tests.panels import account, favouring, store_trade_off, submit, vendor_file

MULTI_CLASS = TaskKind.MULTI_CLASS
TALL = {"width": 1440, "height": 1900}


def open_tab(page, name, shows):
    page.get_by_role("tab", name=name, exact=True).click()
    expect(page.get_by_text(shows).first).to_be_visible()
    settle(page)
    expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)


def upload(page, *files):
    listed = [{"name": name, "mimeType": "text/csv", "buffer": data} for name, data in files]
    page.locator("input[type=file]").first.set_input_files(listed)


def press(page, name):
    settle(page)
    page.get_by_role("button", name=name).click()


def fetch(page, link):
    with page.expect_download() as download:
        link.click()
    return download.value.path().read_bytes()


def test_an_example_shows_its_evidence_is_judged_and_is_published(site):
    page = site.person(Role.ADMIN, viewport=TALL)
    submit(account(name="Test expert A"), "recall_macro", MULTI_CLASS)
    submit(account(name="Test expert B"), "precision_macro", MULTI_CLASS)
    submit(account(name="Test expert C"), None, MULTI_CLASS)
    go(page, "Leaderboard")
    choose(page, "Task", "Multi-class")
    for stated in "Compromise set:", "Acceptable advantage", "Acceptable stability":
        expect(page.get_by_text(stated)).to_be_in_viewport()
    headings = page.get_by_role("table", name="Ranking", exact=True).get_by_role("columnheader")
    assert headings.all_inner_texts()[-3:] == ["S", "R", "Q"]
    expect(page.get_by_text("high scores are weak evidence")).to_be_visible()
    expect(ranked(page)).to_have_count(len(list_benchmarks(MULTI_CLASS)[0].techniques))
    for tab, shows in {
        "Criteria": "95% interval",
        "Does first place hold?": "Another method: TOPSIS",
        "Errors": "Confusion matrix",
        "Curves": "Area under the curve",
        "Experts": "Left out: the answers contradict",
        "Validation": "Objective validation",
    }.items():
        open_tab(page, tab, shows)
        site.screenshot(page, f"leaderboard-{tab.split()[0].lower()}")
    page.get_by_label("do you agree").fill("Test reason")
    press(page, "I disagree")
    expect(page.get_by_text("agree with this order: 0 of 1")).to_be_visible()

    open_tab(page, "Export", "one HTML file")
    workbook = fetch(page, page.get_by_role("link", name="Workbook"))
    assert recompute(Upload("ranking.xlsx", workbook)).differences == ()
    press(page, "Publish this ranking")
    reports = page.get_by_role("link", name="Report")
    expect(reports).to_have_count(2)
    site.screenshot(page, "leaderboard-export")
    report = site.visitor({"width": 1100, "height": 900})
    report.set_content(fetch(page, reports.last).decode())
    expect(ranked(report)).to_have_text(ranked(page).all_inner_texts())
    expect(report.get_by_text("Test reason")).to_be_visible()
    report.screenshot(path=site.screenshots / "report.png", full_page=True)
    report.pdf(path=site.screenshots / "report.pdf")

    links = [link.get_attribute("href") for link in reports.all()]
    blind = site.person(Role.EXPERT)
    assert [blind.request.get(link).status for link in links] == [404, 404]
    assert [report.request.get(link).status for link in links] == [401, 401]


def test_the_admin_imports_a_table_closes_a_round_and_adds_a_price(site):
    page = site.person(Role.ADMIN, viewport={"width": 1440, "height": 1200})
    store_trade_off()
    first = submit(account(name="Test expert A"), "specificity")
    account(name="Test expert B")
    go(page, "Panel")
    choose(page, "Task", "Binary")
    expect(page.get_by_text("1 of 2 submitted")).to_be_visible()
    open_tab(page, "Import a table", "how many times its row")
    table = judgement_csv(Judgement(first.blank.criteria, favouring(first, "recall")))
    upload(page, ("table.csv", table))
    expect(page.get_by_text("Matters most: Sensitivity.")).to_be_visible()
    page.get_by_label("Whose answers").fill("Test expert C")
    site.screenshot(page, "panel-import")
    press(page, "Add to the panel")
    expect(page.get_by_text("2 of 3 submitted")).to_be_visible()
    open_tab(page, "Methods", "Weights by each method")
    page.get_by_test_id("stRadio").get_by_text("eigenvector").click()
    expect(page.get_by_text("(AHP, eigenvector)")).to_be_visible()
    site.screenshot(page, "panel-methods")
    open_tab(page, "Weights", "Consensus is")
    site.screenshot(page, "panel")

    press(page, "Close the round")
    press(page, "Close and freeze")
    page.get_by_label("A criterion of your own").fill("Price")
    page.keyboard.press("Enter")
    expect(page.get_by_text("7 criteria make 21 questions")).to_be_visible()
    site.screenshot(page, "panel-next-round")
    press(page, "Open round 2")
    expect(page.get_by_text("no expert has submitted answers in round 2")).to_be_visible()
    submit(find_admin(), "Price")

    go(page, "Add results")
    open_tab(page, "Type in figures", "Use one unit")
    page.get_by_role("spinbutton", name="Finds all").fill("100")
    page.get_by_role("spinbutton", name="Clears all").fill("250")
    press(page, "Save figures")
    expect(page.get_by_text("Saved.")).to_be_visible()
    go(page, "Leaderboard")
    expect(page.get_by_text("Price (typed in)")).to_be_visible()
    expect(ranked(page)).to_have_text(["Finds all", "Clears all"])


def test_uploads_are_checked_and_their_names_stay_text(site):
    page, awkward = site.person(Role.ADMIN), "![x](y)<b>"
    go(page, "Add results")
    choose(page, "Task", "Binary")
    assert b"case,technique" in fetch(page, page.get_by_role("link", name="Predictions template"))
    upload(page, ("a.csv", vendor_file(awkward, 4).data), vendor_file("=1+1", 5, cases=90))
    choose(page, "Which label is the disease", "ill")
    page.get_by_label("Name of the test cohort").fill(awkward)
    press(page, "Add to the leaderboard")
    expect(page.get_by_text("lacks 10 of 100 cases")).to_be_visible()
    site.screenshot(page, "upload-predictions")
    page.get_by_text("Keep only the cases that every file has", exact=True).click()
    expect(page.get_by_text("lacks 10 of 100 cases")).to_have_count(0)
    press(page, "Add to the leaderboard")
    page.get_by_role("link", name="See the leaderboard").click()
    expect(ranked(page)).to_have_count(2)
    assert set(ranked(page).all_inner_texts()) == {awkward, "=1+1"}
    expect(page.get_by_test_id("stPlotlyChart").get_by_text(awkward)).to_be_visible()
    open_tab(page, "Errors", "Wrong on")
    expect(page.locator("img[src=y]")).to_have_count(0)
    assert "ACC-" not in site.log.read_text()

    go(page, "Add results")
    open_tab(page, "Finished matrix", "A technique a row")
    upload(page, ("m.csv", b"name;Sensitivity;Specificity\nA;91,5;80\nB;85;\nC;70;75\n"))
    expect(page.get_by_text("B has no figure for Specificity")).to_be_visible()
    page.get_by_test_id("stButtonGroup").get_by_text("B", exact=True).click()
    page.get_by_label("Name of the test cohort").fill("Synthetic matrix")
    site.screenshot(page, "upload-matrix")
    press(page, "Add to the leaderboard")
    page.get_by_role("link", name="See the leaderboard").click()
    expect(ranked(page)).to_have_text(["A", "C"])
    expect(page.get_by_text("the uncertainty is unknown")).to_be_visible()

    go(page, "Add results")
    open_tab(page, "Remove", "Dropped for a missing figure: B")
    press(page, "Remove it")
    press(page, "Remove for good")
    expect(page.get_by_text("Uploaded predictions for 90 cases")).to_be_visible()


def test_fifty_techniques_stay_readable(site):
    called = synthetic_predictions(MULTI_CLASS, np.linspace(0.9, 0.6, 50), 500, seed=0)
    noise = np.random.default_rng(0).random(called.calls.shape)
    predictions = replace(called, scores=0.4 * called.calls + 0.6 * noise)
    store_run(Run("Synthetic fifty", "Synthetic.", predictions, {}, {}))
    page = site.person(Role.ADMIN, viewport=TALL)
    go(page, "Leaderboard")
    choose(page, "Task", "Multi-class")
    expect(ranked(page)).to_have_count(50)
    expect(page.get_by_role("tab", name="Curves")).to_be_in_viewport()
    expect(page.locator(".ytick")).to_have_text(ranked(page).all_inner_texts()[:20])
    site.screenshot(page, "fifty-criteria")
    choose(page, "Techniques shown", "41 to 50 of 50")
    expect(page.locator(".ytick")).to_have_text(ranked(page).all_inner_texts()[40:])
    open_tab(page, "Does first place hold?", "Another method")
    site.screenshot(page, "fifty-robustness")
    open_tab(page, "Curves", "Area under the curve")
    roc = page.get_by_test_id("stPlotlyChart").first
    expect(roc.locator(".scatterlayer .js-line")).to_have_count(51)
    expect(roc.locator(".legendtext")).to_have_text(ranked(page).all_inner_texts()[:3])
    site.screenshot(page, "fifty-curves")
