"""Steps through the questionnaire, and reads the leaderboard, as a person does."""

import re

from playwright.sync_api import expect

from tests.browser.site import settle


def choose(page, label, option):
    box = page.get_by_role("combobox", name=label)
    # A list closes when the page scrolls, so the scrolling must be over before it opens.
    box.scroll_into_view_if_needed()
    box.evaluate("async () => { for (const _ of [1, 2]) await new Promise(requestAnimationFrame) }")
    box.click()
    page.get_by_role("option", name=option).first.click()
    settle(page)


def answer_pairs(page, favourite, count=None):
    """The favourite matters extremely more than any other. By default, all that are left."""
    done, pairs = map(int, re.findall(r"\d+", page.get_by_text("answered. Each").inner_text()))
    for answered in range(done, done + count if count else pairs):
        expect(page.get_by_text(f"{answered} of {pairs} answered")).to_be_visible()
        settle(page)
        card = page.locator("[class*=st-key-criterion-]").filter(
            has=page.get_by_text(favourite, exact=True)
        )
        if card.count():
            card.get_by_role("button", name="Extremely more").click()
        else:
            page.get_by_role("button", name="Equally").click()


def ranked(page):
    """The techniques' cells, best first."""
    return page.get_by_role("table", name="Ranking", exact=True).locator("td.words")
