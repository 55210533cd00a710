import gzip
import re

import numpy as np
import pydicom
import pytest
from PIL import Image
from playwright.sync_api import expect

from core.evaluation.task import TaskKind
from core.imaging.intake import read_scan
from core.store.database import transaction
from core.store.files import heat_file, save_array
from core.store.tables import ReadingRow
from models.reading import percent
from services import accounts
from services.model_shelf import model_named
from services.roles import Role
from services.shared_cohort import count_offered
from tests.browser.questionnaire import choose
from tests.browser.reading_room import (
    SAMPLE,
    canvas,
    coloured,
    drawn,
    shown,
    study_of,
    upload,
    wait_for_overlay,
    wait_for_picture,
)
from tests.browser.site import go, settle
from tests.imaging import phantoms
from tests.models.shelf import keep
from tests.models.synthetic import picture

SHAPE = (24, 80, 96)


def centre_of(mask):
    return np.argwhere(mask).mean(0)


def drag(page, right, down, **options):
    box = canvas(page).bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down(**options)
    page.mouse.move(x + right, y + down, steps=3)
    page.mouse.up(**options)


def wait_for_study(page, name):
    expect(page.locator(f"input[aria-label='Study name'][value='{name}']")).to_be_visible()
    wait_for_picture(page)


def tick_first_row(page):
    settle(page)
    box = page.get_by_test_id("stDataFrame").bounding_box()
    page.mouse.move(box["x"] + 16, box["y"] + 50)
    page.mouse.click(box["x"] + 17, box["y"] + 50, delay=50)
    expect(page.get_by_role("button", name="Open", exact=True)).to_be_enabled()


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    return started.value.path().read_bytes()


def plant_heat(study, heat_zyx):
    """A synthetic reading, whose heat lies at a known place."""
    card = model_named("chest-ct")
    save_array(heat_file(study, card.weights_hash, "grad-cam"), heat_zyx[None])
    with transaction() as database:
        reading = database.query(ReadingRow).one()
        reading.scores, reading.methods = {card.labels[0]: 1.0}, ["grad-cam"]


def test_a_ct_scrolls_windows_and_shows_heat_on_the_marker_in_every_plane(site, tmp_path):
    volume = phantoms.chest_hu(SHAPE)
    z, y, x = phantoms.marker_zyx(SHAPE)
    volume[z : z + 2, y - 2 : y + 2, x : x + 4] = phantoms.MARKER_HU
    page = site.person(Role.RADIOLOGIST)
    page.get_by_text("Whole folder").click()
    expect(page.locator("input[type=file][webkitdirectory]")).to_be_attached()
    upload(page, phantoms.write_ct_series(tmp_path / "ct", volume))
    expect(page.get_by_role("button", name="BEMD modes")).to_have_count(0)
    expect(shown(page, "window")).to_have_text("W 1500 · L -600")
    canvas(page).hover()
    expect(shown(page, "value")).to_have_text(f"{phantoms.TISSUE_HU} HU")
    page.mouse.wheel(0, 100)
    expect(shown(page, "position")).to_have_text("Slice 12 of 24")
    canvas(page).press("PageUp")
    canvas(page).press("2")
    expect(shown(page, "position")).to_have_text("Slice 22 of 24")
    expect(shown(page, "window")).to_have_text("W 400 · L 40")
    drag(page, 200, 100)
    expect(shown(page, "window")).to_have_text("W 800 · L 140")

    whole = drawn(page)[..., 3] > 0
    canvas(page).press("-")
    drag(page, 40, -20, button="right")
    moved = drawn(page)[..., 3] > 0
    assert moved.sum() / whole.sum() == pytest.approx(0.64, abs=0.03)
    assert centre_of(moved) - centre_of(whole) == pytest.approx((-5, 10), abs=1)

    heat = np.zeros((12, 20, 24), np.uint8)
    heat[z // 2, y // 4, x // 4] = 255
    plant_heat(study_of(page), heat)
    page.reload()
    wait_for_picture(page)
    page.get_by_label("Window", exact=True).select_option(label="Bone")
    page.get_by_role("button", name="Strongest slice").click()
    extent_mm = np.multiply(SHAPE, phantoms.SPACING_MM)
    # The marker is on the patient's left, at the front and towards the head.
    for plane, letters, (down, across), place in (
        ("Axial", "RLAP", (1, 2), (26 / 80, 74 / 96)),
        ("Coronal", "RLHF", (0, 2), (5 / 24, 74 / 96)),
        ("Sagittal", "APHF", (0, 1), (5 / 24, 26 / 80)),
    ):
        page.get_by_role("button", name=plane).click()
        expect(canvas(page)).to_be_focused()
        hot = coloured(wait_for_overlay(page))
        site.screenshot(page, f"ct-{plane}")
        page.get_by_label("Heat map", exact=True).uncheck()
        grey = drawn(page)
        page.get_by_label("Heat map", exact=True).check()
        inside = np.argwhere(grey[..., 3] > 0)
        corner, size = inside.min(0), np.ptp(inside, axis=0) + 1
        edges = (shown(page, edge).inner_text() for edge in ("left", "right", "top", "bottom"))
        assert "".join(edges) == letters
        assert size[0] / size[1] == pytest.approx(extent_mm[down] / extent_mm[across], rel=0.03)
        for mask in (hot, grey[..., 0] > 128):
            assert (centre_of(mask) - corner) / size == pytest.approx(place, abs=0.015)


def test_a_chest_ct_gets_a_result_a_curve_that_leads_to_its_slices_and_a_bsti_label(site, data):
    page = site.person(Role.RADIOLOGIST)
    upload(page, [data / "ct" / "series" / "covid_P002.zip"])
    expect(page.locator(".st-key-result-chest-ct h3")).to_have_text("COVID-19")
    page.get_by_role("button", name="Done").click()
    page.get_by_role("button", name="Strongest slice").click()
    wait_for_overlay(page)
    site.screenshot(page, "ct-result")

    page.get_by_role("button", name="Coronal").click()
    curve = page.get_by_role("img", name="Scores by slice")
    width = curve.bounding_box()["width"]
    curve.click(position={"x": width * 0.5 / 67, "y": 40})
    expect(shown(page, "score")).to_have_text("COVID-19: slice 1 was not scored")
    curve.click(position={"x": width * 39.5 / 67, "y": 40})
    expect(shown(page, "position")).to_have_text("Slice 40 of 67")
    page.keyboard.press("ArrowUp")
    page.get_by_text("Export", exact=True).click()
    number, score = download(page, "Slice scores CSV").splitlines()[41].decode().split(",")
    assert number == "41"
    expect(shown(page, "score")).to_have_text(f"COVID-19: {percent(float(score))} on slice 41")
    report = download(page, "One-page report").decode()

    choose(page, "Your label", "Indeterminate")
    page.get_by_text("The BSTI categories").click()
    expect(page.get_by_text("no other category fits")).to_be_visible()
    site.screenshot(page, "bsti")
    assert b",Indeterminate,chest-ct," in page.request.get("/worklist.csv").body()
    page.set_content(report)
    expect(page.get_by_role("img", name="Scores by slice")).to_be_visible()
    page.screenshot(path=site.screenshots / "ct-report.png")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) == 1


def test_an_x_ray_has_its_modes_and_an_overlay_with_class_method_opacity_and_threshold(site):
    page = site.person(Role.RADIOLOGIST)
    site.screenshot(page, "read-empty")
    page.get_by_role("button", name="Try a sample").click()
    wait_for_picture(page)
    first = wait_for_overlay(page)
    late = "root => root.viewer.overlay.offer([], root.viewer.overlay.sent - 1)"
    page.locator(".viewer").evaluate(late)  # as from the rerun before the model had answered
    assert coloured(drawn(page)).any()
    result = page.locator(".st-key-result-chest-xray").inner_text()
    page.get_by_label("Threshold").fill("0.8")
    assert 0 < coloured(drawn(page)).sum() < coloured(first).sum() / 2
    page.get_by_label("Opacity").fill("0")
    assert not coloured(drawn(page)).any()
    page.get_by_label("Opacity").fill("0.6")
    page.get_by_label("Threshold").fill("0.3")
    page.get_by_label("Class", exact=True).select_option(index=1)
    assert not np.array_equal(coloured(wait_for_overlay(page)), coloured(first))
    page.get_by_label("Class", exact=True).select_option(index=0)
    page.get_by_label("Method", exact=True).select_option(label="Grad-CAM++")
    expect(shown(page, "heat")).to_have_text("Working out Grad-CAM++…")
    expect(shown(page, "heat")).to_have_text("", timeout=90_000)
    assert not np.array_equal(wait_for_overlay(page), first)

    page.get_by_role("button", name="BEMD modes").click()
    expect(page.get_by_alt_text("Mode 4")).to_have_js_property("naturalWidth", 512)
    site.screenshot(page, "modes")
    drag(page, 100, 50)
    window = shown(page, "window").inner_text()
    page.get_by_role("button", name="Model card").click()
    expect(page.get_by_role("dialog")).to_contain_text("Measured figures")
    site.screenshot(page, "model-card")
    expect(shown(page, "window")).to_have_text(window)
    assert page.locator(".st-key-result-chest-xray").inner_text() == result


def test_identifiers_show_during_upload_and_reach_nothing_that_lasts(site, tmp_path, home):
    dataset = pydicom.dcmread(SAMPLE)
    for keyword in ("PatientName", "PatientID", "SeriesDescription", "Manufacturer", "StudyID"):
        setattr(dataset, keyword, f"PLANTED{keyword[-2:]}")
    dataset.save_as(film := tmp_path / "PLANTED film.dcm")
    (broken := tmp_path / "PLANTED broken.dcm").write_bytes(film.read_bytes()[:3000])
    page = site.person(Role.RADIOLOGIST)
    upload(page, [film, broken])
    expect(page.get_by_text("patient PLANTEDID")).to_be_visible()
    expect(page.get_by_text("Set aside PLANTED broken.dcm")).to_be_visible()
    site.screenshot(page, "arrival")
    page.get_by_role("button", name="Done").click()
    expect(page.get_by_text("PLANTED")).to_have_count(0)

    page.get_by_text("Export", exact=True).click()
    site.screenshot(page, "exports")
    files = [download(page, name) for name in ("One-page report", "Overlay PNG")]
    files += [gzip.decompress(download(page, name)) for name in ("Heat map NIfTI", "Scan as NIfTI")]
    address = f"/studies/{study_of(page)}"
    go(page, "Worklist")
    files += [download(page, "Export CSV"), site.log.read_bytes()]
    files += [file.read_bytes() for file in home.rglob("*") if file.is_file()]
    assert not [content[:40] for content in files if b"PLANTED" in content]

    page.set_content(files[0].decode())
    page.screenshot(path=site.screenshots / "report.png")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) == 1
    stranger = site.person(Role.RADIOLOGIST, "Test stranger")
    of_reading = ("chest-xray/heat?label=Normal", "chest-xray/overlay.png")
    for path in ("slices/0-1", "scan.nii.gz", "modes/1.png", *of_reading):
        assert page.request.get(f"{address}/{path}").ok
        assert stranger.request.get(f"{address}/{path}").status == 404


def test_the_worklist_from_picker_through_batch_and_labels_to_deletion(site, tmp_path, home):
    keep("synthetic-svm", "dwt-hu-svm", TaskKind.MULTI_LABEL, tmp_path / "job")
    Image.fromarray(picture("disc", 0)).save(tmp_path / "disc.png")
    series = phantoms.write_ct_series(tmp_path / "ct", phantoms.chest_hu())
    page = site.person(Role.ADMIN)
    upload(page, [SAMPLE, phantoms.write_zip(tmp_path / "ct.zip", series), tmp_path / "disc.png"])
    expect(shown(page, "position")).to_have_text("Slice 5 of 8")
    expect(page.get_by_text("synthetic-svm")).to_have_count(0)
    page.get_by_text("Export", exact=True).click()
    page.get_by_text("Spacing", exact=True).click()
    page.get_by_label("z, mm").fill(str(2 * phantoms.SPACING_MM[0]))
    page.get_by_label("z, mm").press("Enter")
    expect(page.get_by_role("link", name="Scan as NIfTI")).to_have_attribute(
        "href", re.compile(f"spacing={2 * phantoms.SPACING_MM[0]}")
    )
    (tmp_path / "coarse").write_bytes(download(page, "Scan as NIfTI"))
    assert read_scan(tmp_path / "coarse").pixels_zyx.shape == (4, 40, 48)

    site.screenshot(page, "picker")
    choose(page, "Added to your worklist: 3", "RG1_J2KI.dcm")
    wait_for_study(page, "Study 1")
    page.get_by_role("button", name="Name them all").click()
    grid = page.get_by_role("dialog").get_by_test_id("stDataFrame")
    grid.click(position={"x": grid.bounding_box()["width"] - 40, "y": 50}, delay=50)
    page.keyboard.press("Enter")
    page.locator(".gdg-input").fill("From the table")
    page.keyboard.press("Enter")
    site.screenshot(page, "name-all")
    page.get_by_role("dialog").get_by_role("button", name="Close").click()
    wait_for_study(page, "From the table")
    page.get_by_role("button", name="Done").click()
    settle(page)
    page.get_by_label("Study name").fill("Morning film")
    page.get_by_label("Study name").press("Enter")
    settle(page)
    page.get_by_text("synthetic-svm").click()
    cards = page.locator("[class*=st-key-result-]")
    expect(cards).to_have_count(2)
    page.get_by_label("Class", exact=True).select_option(label="disc · synthetic-svm")
    expect(page.get_by_label("Method", exact=True)).to_have_value("occlusion")
    site.screenshot(page, "side-by-side")
    assert cards.first.bounding_box()["y"] == cards.last.bounding_box()["y"]
    cards.last.get_by_role("button", name="Model card").click()
    expect(page.get_by_role("dialog")).to_contain_text("The *frame* alone scores")
    site.screenshot(page, "kept-card")
    page.keyboard.press("Escape")
    cards.last.get_by_text("I disagree").click()
    settle(page)
    page.get_by_label("Your label").fill("Masses")
    page.get_by_label("Your label").press("Enter")
    settle(page)
    page.get_by_text("Share it for a cohort").click()
    settle(page)

    go(page, "Worklist")
    page.get_by_role("button", name="Read 1 unread").click()
    expect(page.get_by_role("button", name="Read 0 unread")).to_be_disabled()
    assert count_offered(accounts.find_admin()) == {"X-ray": {"Masses": 1}}
    page.get_by_text("Models kept for reading: 1").click()
    site.screenshot(page, "worklist")
    page.get_by_role("textbox", name="Search").fill("MORNING masses disagree")
    page.keyboard.press("Enter")
    expect(page.get_by_text("1 of 3 studies")).to_be_visible()
    tick_first_row(page)
    page.get_by_role("button", name="Open", exact=True).click()
    wait_for_study(page, "Morning film")

    go(page, "Worklist")
    tick_first_row(page)
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Delete 1 ticked").click()
    expect(page.get_by_text("2 of 2 studies")).to_be_visible()
    assert len(list((home / "studies").iterdir())) == 2
    page.get_by_text("Models kept for reading: 1").click()
    page.get_by_role("button", name="Withdraw").click()
    page.get_by_role("button", name="Withdraw synthetic-svm").click()
    expect(page.get_by_text("Models kept for reading: 0")).to_be_visible()


def test_a_click_while_an_upload_opens_loses_nothing(site, tmp_path):
    series = phantoms.write_ct_series(tmp_path / "ct", phantoms.chest_hu((1500, 40, 48)))
    (series / "notes.txt").write_text("not a scan")
    page = site.person(Role.RADIOLOGIST)
    page.locator("input[type=file]").set_input_files(phantoms.write_zip(tmp_path / "a.zip", series))
    page.get_by_text("Opening…").or_(canvas(page)).first.wait_for()
    page.get_by_text("Whole folder").click()
    expect(page.get_by_text("Set aside a.zip/notes.txt")).to_be_visible()
    expect(shown(page, "position")).to_have_text("Slice 751 of 1500")
