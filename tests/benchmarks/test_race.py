import pytest

from benchmarks.race import Result, race


def run(theirs):
    return race(
        lambda: 1.0,
        {"peer": lambda: theirs},
        difference=lambda ours, theirs: abs(ours - theirs),
        tolerance=0.5,
        rounds=1,
    )


def test_a_peer_that_agrees_is_reported_with_its_difference():
    assert run(1.25).differences == {"peer": 0.25}


@pytest.mark.parametrize("theirs", [2.0, float("nan")])
def test_no_ratio_is_given_for_outputs_that_differ(theirs):
    with pytest.raises(SystemExit, match="differ"):
        run(theirs)


def test_a_ratio_is_their_time_over_ours():
    assert Result(2.0, {"peer": 6.0}, {}).ratios == {"peer": 3.0}
