"""What keeps the audit and the upload of a large cohort within bounds."""

import numpy as np
import pytest

from core.cohorts import lookalikes
from core.cohorts.likeness import SIDE
from core.upload import Upload
from services.cohorts import handover
from services.cohorts.cache import folders_of, looks_of
from services.cohorts.cases import gather
from services.workers import WorkerCrashError
from tests.cohorts.synthetic import clean_rows, picture, selection, write


def test_images_that_all_look_alike_are_not_all_compared(monkeypatch):
    compared, closest = [], lookalikes._closest

    def counted(asked, askers, members, filed):
        compared.append(len(asked) * len(members))
        return closest(asked, askers, members, filed)

    monkeypatch.setattr(lookalikes, "_closest", counted)
    monkeypatch.setattr(lookalikes, "_WARPS", lookalikes._WARPS[:1])
    for count in 900, 3600:
        compared.clear()
        found = lookalikes.candidates(np.tile(picture(0, side=SIDE), (count, 1, 1)))
        assert 0 < sum(compared) <= 24 * count**1.5
        assert set(found.moving) == set(range(count))
        assert (found.fixed != found.moving).all()


def test_sketches_taken_together_are_those_taken_warp_by_warp():
    thumbnails = np.array([picture(seed, side=SIDE) for seed in range(3)])
    alone = [lookalikes._sketches(thumbnails, warp[None]) for warp in lookalikes._WARPS]
    together = lookalikes._sketches(thumbnails, lookalikes._WARPS)
    np.testing.assert_allclose(together, np.concatenate(alone, 1), atol=1e-4)


@pytest.mark.parametrize("damage", [lambda _: b"", lambda x: x[:99] + bytes(999) + x[1098:]])
def test_a_look_that_a_power_cut_damaged_is_made_again(tmp_path, damage):
    cases = gather(selection(write(tmp_path / "ward", clean_rows(2))))
    folders = folders_of([case.image for case in cases])
    fresh, file = looks_of(cases, folders), folders[0] / "look.zlib"
    file.write_bytes(damage(whole := file.read_bytes()))
    for again, look in zip(looks_of(cases, folders), fresh, strict=True):
        np.testing.assert_equal(vars(again), vars(look))
    assert file.read_bytes() == whole


class InThisProcess:
    def __init__(self):
        self.largest_piece = 0

    def call(self, function, *pieces):
        self.largest_piece = max([self.largest_piece, *map(len, pieces)])
        function(*pieces)


def test_an_upload_reaches_the_worker_in_pieces_and_is_then_gone(monkeypatch):
    monkeypatch.setattr(handover, "_PIECE_BYTES", 100)
    files = [
        Upload(str(size), np.random.default_rng(size).bytes(size)) for size in (950, 0, 7, 200)
    ]
    with handover.handed_over(worker := InThisProcess(), files) as listing:
        assert [(x.name, x.open().read()) for x in handover.received(listing)] == files
    assert worker.largest_piece < 200
    with pytest.raises(WorkerCrashError):
        handover.received(listing)
