from doxa.verifier.calibration import Calibration, Outcome


def outcomes(cell, weakest, right, wrong):
    return [Outcome(cell, weakest, True)] * right + [Outcome(cell, weakest, False)] * wrong


def test_the_threshold_must_hold_in_the_worst_cell():
    easy = outcomes("short", 0.995, 9000, 0) + outcomes("short", 0.8, 1000, 0)
    assert Calibration.fit(easy).threshold == 0.8
    hard = outcomes("long", 0.995, 200, 0) + outcomes("long", 0.8, 10, 10)
    assert Calibration.fit(easy + hard).threshold > 0.8


def test_no_threshold_without_evidence():
    assert Calibration.fit(outcomes("a", 0.999, 20, 0)).threshold is None
    assert Calibration.fit(outcomes("a", 0.999, 900, 100)).threshold is None


def test_confidence_is_the_share_right_and_never_falls_as_scores_rise():
    fitted = Calibration.fit(outcomes("a", 1.0, 998, 0) + outcomes("a", 0.95, 7, 1) + outcomes("a", 0.8, 50, 0))
    assert fitted.confidence(1.0) == 0.999
    assert fitted.confidences == sorted(fitted.confidences)
    assert fitted.confidence(0.8) == fitted.confidence(0.95) == round(59 / 62, 4)
