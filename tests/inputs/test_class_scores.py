"""A row that gives every class −inf is missing, whichever way it comes."""

import numpy as np
import pytest

import fourfold as ff

MESSAGE = "1 missing value.*row 7.*-inf for every class"


def drawn(classes):
    rng = np.random.default_rng(classes)
    y, scores = np.arange(60) % classes, rng.normal(size=(60, classes))
    scores[np.arange(0, 60, 2), (y[::2] + 1) % classes] = -np.inf
    bad = scores.copy()
    bad[7] = -np.inf
    return y, scores, bad


@pytest.mark.parametrize("metrics", [None, ["accuracy"]])
@pytest.mark.parametrize("classes", [2, 5])
def test_it_is_refused_or_dropped(classes, metrics):
    y, scores, bad = drawn(classes)
    asked = {"logits": True, "metrics": metrics}
    accumulator = ff.Accumulator(**asked)
    for _ in range(3):
        accumulator.update(y, y_score=scores)
    for call in (
        lambda: ff.evaluate(y, y_score=bad, **asked),
        lambda: ff.evaluate(y.reshape(-1, 1, 1), y_score=bad[..., None, None], **asked),
        lambda: ff.evaluate(np.eye(classes)[y], y_score=bad, task="multiclass", **asked),
        lambda: ff.compare(y, y_score={"a": scores, "b": bad}, **asked),
        lambda: accumulator.update(y, y_score=bad),
    ):
        with pytest.raises(ff.InputError, match=MESSAGE):
            call()
    report = ff.evaluate(y, y_score=bad, missing="drop", **asked)
    assert report["accuracy"].value == np.delete(scores.argmax(1) == y, 7).mean()
    assert report.to_dict()["data"]["dropped"] == 1


def test_it_may_be_ignored():
    y, scores, bad = drawn(5)
    y[7] = -100
    report = ff.evaluate(y, y_score=bad, logits=True, ignore_label=-100)
    assert report["accuracy"].value == np.delete(scores.argmax(1) == y, 7).mean()


@pytest.mark.parametrize("truth", [[[0, 0, 0], [1, 1, 0], [0, 0, 1]], [[], [0, 1], [2]]])
def test_among_labels_it_predicts_none(truth):
    scores = [[-np.inf] * 3, [1, 2, -1], [-1, -1, 3]]
    assert ff.evaluate(truth, y_score=scores, logits=True)["accuracy"].value == 1
