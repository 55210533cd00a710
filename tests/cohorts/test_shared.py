import pytest
from streamlit.testing.v1 import AppTest

from core.upload import Upload
from services import studies
from services.cohorts.audit import audit
from services.cohorts.cache import discard, folders_of
from services.cohorts.library import list_cohorts
from services.roles import Role
from services.uploads import add_studies
from tests.cohorts.synthetic import picture, selection
from tests.panels import account


def screen():
    from pages.cohorts.add import show_adding
    from services.accounts import find_admin

    show_adding(find_admin())


def test_shared_studies_become_a_cohort_and_leave_the_cache_when_withdrawn(tmp_path):
    admin = account(Role.ADMIN)
    picture(0).save(file := tmp_path / "film.png")
    files = [Upload(name, file.read_bytes()) for name in "ab"]
    ids = [study.study_id for study in add_studies(admin, files).studies]
    for study_id, label in zip(ids, ("ill", "well"), strict=True):
        studies.set_label(admin, study_id, label)
        studies.set_shared(admin, study_id, True)
    app = AppTest.from_function(screen, default_timeout=60).run()
    next(b for b in app.button if b.label == "Make a cohort of the X-rays").click().run()
    (cohort,) = list_cohorts(admin)
    assert (cohort.name, cohort.counts) == ("shared-x-rays", {"ill": 1, "well": 1})
    cached = audit(selection(cohort.path)).folders
    for study_id, folder in zip(ids, cached, strict=True):
        assert folder.exists()
        studies.set_shared(admin, study_id, False)
        assert not folder.exists()
    assert not list_cohorts(admin)


def test_an_image_stays_until_its_cached_copies_can_be_removed_too(tmp_path):
    (image := tmp_path / "film.npz").touch()
    (folder,) = folders_of([image])
    folder.parent.parent.mkdir(parents=True)
    folder.parent.symlink_to(folder.parent)  # out of reach, even for root
    with pytest.raises(OSError, match="symbolic links"):
        discard([image])
    assert image.exists()
