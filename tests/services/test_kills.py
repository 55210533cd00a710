import numpy as np

from benchmarks.kills.checks import Inspector, leftovers
from benchmarks.kills.trial import trial
from core.store.files import pixels_file, save_array
from services.roles import Role
from tests.panels import account
from tests.stores import upload


def test_nothing_acknowledged_is_lost_to_a_few_kills():
    report = trial(kills=3, seed=0, techniques=("dwt-hu-svm",))
    assert report["faults"] == []
    assert report["kills"] == 3 and report["kills_during"]
    assert sum(report["acknowledged"].values())


def test_the_trial_would_notice_damage():
    halved, missing = upload(account(Role.ADMIN), 0, 1)
    pixels_file(halved).write_bytes(pixels_file(halved).read_bytes()[:-1])
    pixels_file(missing).unlink()
    save_array(pixels_file("orphan"), np.zeros(1))
    assert list(Inspector().half_written()) == [
        f"studies/{halved}/pixels.npy is half written.",
        f"Study {missing} has no pixels.",
    ]
    assert leftovers() == ["studies/orphan was left behind."]
