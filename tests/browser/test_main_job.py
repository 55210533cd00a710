"""From the first start to a changed ranking, and all of it again after a crash.

`make screenshots` copies this test's pictures into the README.
"""

import httpx
from playwright.sync_api import expect

from core.evaluation.catalogue import criterion_name
from core.evaluation.criteria import decision_matrix
from core.evaluation.task import TaskKind
from services.benchmarks import list_benchmarks
from tests.browser.questionnaire import answer_pairs, ranked
from tests.browser.reading_room import SAMPLE, study_of, upload, wait_for_overlay, wait_for_picture
from tests.browser.site import go


def invitation(admin, button):
    go(admin, "People")
    admin.get_by_role("button", name=button).click()
    return admin.get_by_test_id("stCode").inner_text().strip()


def open_leaderboard(page):
    go(page, "Leaderboard")
    expect(ranked(page).first).to_be_visible()
    return ranked(page).all_inner_texts()


def strength_of_a_rival(leader):
    """A criterion on which another technique of the example is best, and that technique."""
    matrix = decision_matrix(list_benchmarks(TaskKind.BINARY)[0].predictions)
    best = (matrix.techniques[row] for row in (matrix.values * matrix.signs).argmax(0))
    key, rival = [each for each in zip(matrix.criteria, best, strict=True) if each[1] != leader][-1]
    return criterion_name(key), rival


def test_the_main_job(site):
    admin = site.join(site.printed_link, "Test admin")
    before = open_leaderboard(admin)
    assert len(before) >= 5
    expect(admin.get_by_text("Weights are equal")).to_be_visible()

    radiologist = site.join(invitation(admin, "Invite a radiologist"), "Test radiologist")
    upload(radiologist, SAMPLE)
    radiologist.get_by_role("button", name="Done").click()
    expect(radiologist.get_by_text("are not kept")).to_have_count(0)
    overlay = wait_for_overlay(radiologist)
    result = radiologist.locator(".st-key-result-chest-xray")
    for words in ("Other abnormality", "research use, not diagnosis", "were right"):
        expect(result).to_contain_text(words)
    reading = result.inner_text()
    site.screenshot(radiologist, "readme-read")

    go(admin, "Worklist")
    expert = site.join(invitation(admin, "Invite an expert"), "Test expert")
    favourite, rival = strength_of_a_rival(before[0])
    answer_pairs(expert, favourite, 7)
    expect(expert.get_by_text("7 of 15 answered")).to_be_visible()
    expect(expert.get_by_text("provisional").first).to_be_visible()
    expect(expert.get_by_role("button", name="Submit answers")).to_have_count(0)
    site.screenshot(expert, "readme-weigh")
    answer_pairs(expert, favourite)
    expert.get_by_role("button", name="Submit answers").click()
    expert.get_by_role("link", name="See the leaderboard").click()
    expect(ranked(expert).first).to_have_text(rival)
    after = ranked(expert).all_inner_texts()
    site.screenshot(expert, "readme-leaderboard")

    study = study_of(radiologist)
    for page in (admin, radiologist, expert):
        page.goto("about:blank")
    site.stop()
    site.start()
    assert site.log.read_text().count("/join/") == 1
    for path in (f"/studies/{study}/slices/0-1", f"/studies/{study}/chest-xray/overlay.png"):
        assert httpx.get(site.url + path, trust_env=False).content == b""
        assert radiologist.request.get(path).ok

    radiologist.goto(f"/?study={study}")
    wait_for_picture(radiologist)
    assert result.inner_text() == reading
    assert abs(wait_for_overlay(radiologist) - overlay).mean() < 2
    admin.goto("/")
    assert open_leaderboard(admin) == after != before
    expert.goto("/")
    expect(expert.get_by_role("link", name="See the leaderboard")).to_be_visible()
