"""Steps in the reading room."""

import numpy as np
from playwright.sync_api import expect
from pydicom.data import get_testdata_file

from tests.browser.site import settle

SAMPLE = get_testdata_file("RG1_J2KI.dcm", download=False)
_READ_CANVAS = """async canvas => {
  await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  const small = new OffscreenCanvas(canvas.width >> 2, canvas.height >> 2).getContext("2d");
  small.drawImage(canvas, 0, 0, canvas.width / 4, canvas.height / 4);
  const { data, width } = small.getImageData(0, 0, small.canvas.width, small.canvas.height);
  return [width, Array.from(data)];
}"""


def study_of(page):
    return page.url.partition("study=")[2]


def canvas(page):
    return page.get_by_label("Scan", exact=True)


def shown(page, name):
    return page.locator(f"[data-show={name}]")


def wait_for_picture(page):
    expect(shown(page, "window")).to_contain_text("W ")
    expect(shown(page, "status")).to_have_text("")
    expect(page.locator("[class*=st-key-result-]").first).to_be_visible()
    settle(page)


def upload(page, files):
    page.locator("input[type=file]").set_input_files(files)
    expect(page.get_by_text("File name and patient id are not kept")).to_be_visible()
    wait_for_picture(page)


def drawn(page):
    """The canvas as rows, columns and RGBA, at a quarter of its size."""
    width, values = canvas(page).evaluate(_READ_CANVAS)
    return np.reshape(values, (-1, width, 4))


def coloured(picture):
    return (np.ptp(picture[..., :3], axis=2) > 25) & (picture[..., 3] == 255)


def wait_for_overlay(page):
    for _ in range(50):
        if coloured(picture := drawn(page)).any():
            return picture
    raise AssertionError("No overlay was drawn.")
