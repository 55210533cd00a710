from playwright.sync_api import expect

from core.evaluation.task import TaskKind
from services.accounts import find_admin
from services.panel.rounds import list_rounds
from services.panel.weighing import close_round, weighing
from services.roles import Role
from tests.browser.questionnaire import answer_pairs, choose, ranked
from tests.browser.site import PHONE, go
from tests.panels import store_trade_off


def test_an_expert_on_a_phone_resumes_submits_and_reorders_the_leaderboard(site):
    store_trade_off()
    admin = site.person(Role.ADMIN)
    go(admin, "Leaderboard")
    choose(admin, "Task", "Binary")
    expect(ranked(admin)).to_have_text(["Clears all", "Finds all"])
    expect(admin.get_by_text("Weights are equal")).to_be_visible()

    phone = site.person(Role.EXPERT, viewport=PHONE)
    site.screenshot(phone, "weigh-phone")
    expect(phone.get_by_role("button", name="Extremely more").last).to_be_in_viewport(ratio=1)
    choose(phone, "Task", "Binary")
    expect(phone.get_by_text("0 of 15 answered")).to_be_visible()
    answer_pairs(phone, "Sensitivity", 3)
    expect(phone.get_by_text("Your weights (provisional)")).to_be_visible()
    expect(phone.get_by_text("Not weighed yet: Specificity, Balanced accuracy")).to_be_visible()

    phone.goto("/leaderboard")
    expect(phone.get_by_text("once you have submitted")).to_be_visible()
    phone.goto("/")
    choose(phone, "Task", "Binary")
    expect(phone.get_by_text("3 of 15 answered")).to_be_visible()
    answer_pairs(phone, "Sensitivity")
    phone.get_by_role("button", name="Submit answers").click()
    phone.get_by_role("link", name="See the leaderboard").click()
    expect(ranked(phone)).to_have_text(["Finds all", "Clears all"])
    expect(phone.get_by_text("Weights come from 1 expert")).to_be_visible()
    site.screenshot(phone, "leaderboard-phone")
    expect(phone.get_by_role("columnheader", name="Q", exact=True)).to_be_in_viewport(ratio=0.99)


def test_a_new_session_resumes_its_task_and_going_back_loses_no_answer(site):
    phone = site.person(Role.EXPERT, viewport=PHONE)
    choose(phone, "Task", "Multi-class")
    expect(phone.get_by_text("0 of 28 answered")).to_be_visible()
    answer_pairs(phone, "No favourite", 2)
    expect(phone.get_by_text("2 of 28 answered")).to_be_visible()
    phone.reload()
    expect(phone.get_by_text("2 of 28 answered")).to_be_visible()
    phone.get_by_role("button", name="Back").click()
    keep = phone.get_by_role("button", name="Keep:")
    expect(keep).to_contain_text("matter equally")
    keep.scroll_into_view_if_needed()
    site.screenshot(phone, "weigh-back")
    keep.click()
    expect(keep).to_have_count(0)
    expect(phone.get_by_text("2 of 28 answered")).to_be_visible()


def test_an_expert_who_missed_the_round_is_not_sent_to_its_questions(site):
    page = site.person(Role.EXPERT)
    close_round(find_admin(), list_rounds(TaskKind.BINARY)[0].id)
    go(page, "Leaderboard")
    expect(page.get_by_text("No round of this task is open to you")).to_be_visible()
    expect(ranked(page)).to_have_count(0)


def test_keys_answer_and_a_suggestion_mends_a_contradiction(site):
    page = site.person(Role.EXPERT)
    choose(page, "Task", "Multi-label")
    page.get_by_text("Which matters more").click()
    # Each of four criteria outweighs the later ones moderately, but the last beats the first.
    for answered, key in enumerate("111119"):
        expect(page.get_by_text(f"{answered} of 6 answered")).to_be_visible()
        site.screenshot(page, "weigh")
        page.keyboard.press(key)
    expect(page.get_by_text("contradict each other")).to_be_visible()
    site.screenshot(page, "weigh-conflict")
    page.get_by_role("button", name="Use this").first.click()
    expect(page.get_by_text("they agree with each other")).to_be_visible()

    page.get_by_text("Your answers", exact=True).click()
    choose(page, "reports against Agreement per scan", "Agreement per scan (4 times)")
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_role("link", name="See the leaderboard")).to_be_visible()
    [answers] = weighing(find_admin(), list_rounds(TaskKind.MULTI_LABEL)[0].id).submitted.values()
    assert answers.ratio("exact_match_ratio", "labelling_f_score") == 4
