"""Masks and sequences give the report of their entries, with a cluster for each image."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics as sk

import fourfold as ff
from fourfold.kernels.compiler import short_run

COUNTS = ["iou_macro", "dice_macro", "accuracy", "mcc"]


def masks(images=12, classes=4, size=(5, 7), seed=0, void=255):
    """Give true masks and class-first logits, on images of unequal difficulty."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=(images, *size))
    skill = rng.uniform(0, 3, (images, *[1] * (len(size) + 1)))
    logits = rng.normal(size=(*truth.shape, classes)) + skill * np.eye(classes)[truth]
    if void is not None:
        truth[rng.random(truth.shape) < 0.1] = void
    return truth, np.ascontiguousarray(np.moveaxis(logits, -1, 1), np.float32)


def by_hand(truth, output, role, void=255, axis=1, **keywords):
    """Evaluate the entries as the rows of a table."""
    kept = truth != void
    image = np.nonzero(kept)[0]
    output = np.moveaxis(output, axis, -1) if output.ndim > truth.ndim else output
    each = {k: keywords.pop(k)[image] for k in ("cluster", "by", "sample_weight") if k in keywords}
    return ff.evaluate(truth[kept], **{role: output[kept], "cluster": image} | each, **keywords)


def numbers(report, names=None):
    return [(report[x].value, report[x].low, report[x].high) for x in names or report.metrics]


def assert_same(found, expected, names=None):
    np.testing.assert_allclose(numbers(found, names), numbers(expected, names), rtol=1e-7)
    assert all(
        found.to_dict()["data"][x] == expected.to_dict()["data"][x] for x in ("rows", "clusters")
    )


@pytest.mark.parametrize("size", [(9,), (5, 7), (3, 5, 2), (1,), (1, 6)])
@pytest.mark.parametrize("layout", ["first", "last", "viewed", "cropped"])
@pytest.mark.parametrize("metrics", [COUNTS, [*COUNTS, "log_loss", "roc_auc"]])
def test_any_rank_and_layout_gives_the_report_of_the_entries(size, layout, metrics):
    truth, logits = masks(30, size=size)
    passed = {
        "first": logits,
        "last": np.ascontiguousarray(np.moveaxis(logits, 1, -1)),
        "viewed": np.moveaxis(logits, 1, -1),
        "cropped": np.repeat(logits, 2, axis=-1)[..., ::2],
    }[layout]
    report = ff.evaluate(truth, y_score=passed, logits=True, ignore_label=255, metrics=metrics)
    assert_same(report, by_hand(truth, logits, "y_score", logits=True, metrics=metrics))
    kept = truth != 255
    expected = sk.jaccard_score(truth[kept], logits.argmax(1)[kept], average=None)
    assert report["iou_macro"].value == pytest.approx(expected.mean())
    assert report.table("classes")["jaccard"].to_list() == pytest.approx(expected)
    assert report.to_dict()["data"]["ignored"] == (~kept).sum()


@pytest.mark.parametrize("name", ["cluster", "by", "sample_weight"])
@pytest.mark.parametrize("role", ["y_score", "y_pred"])
def test_a_qualifier_has_one_entry_for_each_image(name, role):
    truth, logits = masks(24)
    output, given = logits if role == "y_score" else logits.argmax(1), {name: np.arange(24) % 6 + 1}
    report = ff.evaluate(truth, **{role: output}, **given, ignore_label=255, metrics=COUNTS)
    expected = by_hand(truth, output, role, **given, metrics=COUNTS)
    assert_same(report, expected)
    if name == "by":
        for column in ("rows", "jaccard_macro", "jaccard_macro_low"):
            ours, theirs = (x.table("slices")[column].to_list() for x in (report, expected))
            assert ours == pytest.approx(theirs)


def test_weights_may_have_the_truths_shape():
    truth, logits = masks(void=None)
    weight = np.random.default_rng(1).integers(3, size=truth.shape)
    report = ff.evaluate(truth, y_score=logits, sample_weight=weight, metrics=["accuracy"])
    expected = np.average(truth == logits.argmax(1), weights=weight)
    assert report["accuracy"].value == pytest.approx(expected)


def test_the_usual_report_counts_what_it_ignored():
    truth, logits = masks()
    report = ff.evaluate(truth, y_score=softmax(logits, 1), ignore_label=255)
    heading = (
        f"{(truth != 255).sum()} rows in 12 clusters ({(truth == 255).sum()} with the label 255"
    )
    assert heading in " ".join(str(report).split())
    assert {"jaccard_macro", "log_loss"} <= set(report.metrics)
    assert "roc_auc" not in report.metrics


@pytest.mark.parametrize("channel", ["none", "scores", "both", "two"])
def test_binary_masks(channel):
    truth, logits = masks(classes=2)
    odds = logits[:, 1].astype(float) - logits[:, 0]
    score = {"none": odds, "two": logits}.get(channel, odds[:, None])
    passed, names = truth[:, None] if channel == "both" else truth, ["iou", "dice", "roc_auc"]
    report = ff.evaluate(passed, y_score=score, logits=True, ignore_label=255)
    assert report.task == "binary"
    assert_same(report, by_hand(truth, expit(odds), "y_score", metrics=names), names)


def test_two_axes_are_masks_or_sequences_only_when_the_task_says_so():
    truth, logits = masks(size=(9,), void=None)
    predicted = logits.argmax(1)
    expected = by_hand(truth, predicted, "y_pred", metrics=COUNTS)
    assert_same(ff.evaluate(truth, predicted, task="multiclass"), expected, COUNTS)
    words = np.array(["O", "PER", "LOC", "ORG"])
    assert_same(ff.evaluate(words[truth], words[predicted], task="multiclass"), expected, COUNTS)
    for kind in (int, float):
        with pytest.raises(ff.InputError, match=r'task="multiclass".*task="regression"'):
            ff.evaluate(truth.astype(kind), predicted.astype(kind))
    assert ff.evaluate(truth, predicted, task="regression").task == "regression"
    assert ff.evaluate(truth, predicted + 0.5).task == "regression"
    assert ff.evaluate(truth + 1000, predicted + 1000).task == "regression"
    assert ff.evaluate(truth > 1, predicted > 1).task == "multilabel"
    flags = ff.evaluate(truth > 1, predicted > 1, task="binary")
    assert flags["iou"].value == sk.jaccard_score(truth.ravel() > 1, predicted.ravel() > 1)
    one_hot = ff.evaluate(np.eye(4)[truth[:, 0]], np.eye(4)[predicted[:, 0]], task="multiclass")
    assert one_hot["accuracy"].value == np.mean(truth[:, 0] == predicted[:, 0])


def test_class_axis_is_asked_for_where_two_fit():
    truth, logits = masks(size=(4,), void=None)
    with pytest.raises(ff.InputError, match=r"axis 1 or 2.*class_axis"):
        ff.evaluate(truth, y_score=logits)
    for axis in (1, 2, -1):
        report = ff.evaluate(truth, y_score=logits, class_axis=axis, metrics=["accuracy"])
        assert report["accuracy"].value == np.mean(truth == logits.argmax(axis))


def test_marks_along_a_class_axis():
    truth, logits = masks(void=None)
    marks = np.moveaxis(np.eye(4)[truth], -1, 1)
    with pytest.raises(ff.InputError, match="class_axis"):
        ff.evaluate(marks, y_score=logits)
    report = ff.evaluate(marks, y_score=logits, class_axis=1, task="multiclass", metrics=COUNTS)
    assert_same(report, by_hand(truth, logits, "y_score", metrics=COUNTS))
    asked = {"logits": True, "task": "multilabel", "metrics": ["dice_macro", "dice_per_image"]}
    report = ff.evaluate(marks, y_score=logits, class_axis=1, **asked)
    each = [sk.f1_score(marks[:, c].ravel(), logits[:, c].ravel() >= 0) for c in range(4)]
    assert report["dice_macro"].value == pytest.approx(np.mean(each))
    pairs = zip(marks.reshape(48, -1), logits.reshape(48, -1) >= 0, strict=True)
    assert report["dice_per_image"].value == pytest.approx(
        np.mean([sk.f1_score(*x) for x in pairs])
    )


def test_quantities_of_any_rank():
    rng = np.random.default_rng(0)
    depth = rng.uniform(1, 9, (10, 3, 4)) * (rng.random((10, 3, 4)) < 0.8)
    guess = depth + rng.normal(size=depth.shape)
    assert_same(ff.evaluate(depth, guess, ignore_label=0), by_hand(depth, guess, "y_pred", void=0))


TRUTH, LOGITS = masks()
CLEAN, PADDED = masks(void=None)[0], masks(void=-100)[0]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"y_true": TRUTH, "y_score": LOGITS}, "ignore_label=255"),
        ({"y_true": TRUTH, "y_score": LOGITS, "metrics": COUNTS}, "ignore_label=255"),
        ({"y_true": TRUTH, "y_pred": CLEAN}, "never predicted.*ignore_label=255"),
        ({"y_true": TRUTH, "y_pred": CLEAN, "labels": [1, 2, 3]}, "ignore_label=255"),
        ({"y_true": TRUTH.ravel(), "y_pred": CLEAN.ravel()}, "ignore_label=255"),
        ({"y_true": [0, 1, 255], "y_pred": [0, 1, 1], "y_score": [0.6] * 3}, "ignore_label=255"),
        ({"y_true": (CLEAN > 1) * 255, "y_pred": CLEAN > 1}, "foreground"),
        ({"y_true": [CLEAN[0], CLEAN[1, :3]], "y_pred": CLEAN[:2]}, "pad masks"),
        ({"y_true": PADDED, "y_pred": CLEAN}, "ignore_label=-100"),
        ({"y_true": PADDED[:, 0], "y_pred": CLEAN[:, 0]}, "ignore_label"),
        ({"y_true": PADDED, "y_score": LOGITS, "ignore_label": 255}, "ignore_label=-100"),
        ({"y_true": [0, 1, -100], "y_pred": [0, 1, 1]}, "ignore_label=-100"),
        ({"y_true": [0, 1, 255], "y_score": np.eye(3)}, "ignore_label=255"),
        ({"y_true": [0, 1, 255], "y_score": [0.1, 0.7, 0.2]}, "ignore_label=255"),
        ({"y_true": [7, 7], "y_pred": [0, 1], "ignore_label": 7}, "Every true label"),
        ({"y_true": [0, 1], "y_pred": [0, 1], "ignore_label": "x"}, "is the text"),
        ({"y_true": [0, 1], "y_pred": [0, 1], "ignore_label": [0, 1]}, "one label"),
        ({"value": [0, 1], "ignore_label": 1}, "needs a truth"),
        ({"y_true": np.ma.masked_equal(TRUTH, 255), "y_pred": CLEAN, "missing": "drop"}, "masked"),
        ({"y_true": [["O", "O"], ["B", "I"]], "y_pred": [["O", "B"], ["B", "I"]]}, "padded NumPy"),
        ({"y_true": CLEAN, "y_pred": LOGITS}, "as y_score"),
        ({"y_true": CLEAN, "y_score": LOGITS[..., :3]}, r"\(12, 4, 5, 3\)"),
        ({"y_true": CLEAN, "y_score": LOGITS, "class_axis": 2}, "class_axis=2"),
        ({"y_true": CLEAN, "y_score": LOGITS, "class_axis": 0}, "other than the first"),
        ({"y_true": CLEAN, "y_score": LOGITS, "class_axis": -4}, "first axis"),
        ({"y_true": CLEAN, "y_score": LOGITS, "cluster": [1, 2]}, "12 rows"),
        ({"y_true": CLEAN, "y_score": LOGITS, "frequency": [1] * 12}, "sample_weight"),
        ({"y_true": CLEAN, "y_score": LOGITS, "threshold": 0.3, "metrics": COUNTS}, "threshold"),
        ({"y_true": CLEAN, "y_score": LOGITS, "labels": [0, 1, 2, 3, 4], "metrics": COUNTS}, "4"),
        ({"y_true": [0, 1], "y_pred": [0, 1], "metrics": ["dice_per_image"]}, "for masks"),
    ],
)
def test_refusals_name_the_remedy(keywords, message):
    with pytest.raises(ff.InputError, match=message):
        ff.evaluate(**keywords)


@pytest.mark.parametrize("metrics", [["accuracy"], ["accuracy", "log_loss"]])
@pytest.mark.parametrize("axis", [1, -1])
@pytest.mark.parametrize("place", [0, 3])
def test_a_missing_score_counts_only_where_the_truth_does(metrics, axis, place):
    truth, logits = masks()
    truth[2, 1, 3], truth[5, 0, 0], logits[[2, 5], place, [1, 0], [3, 0]] = 1, 255, np.nan
    scores = np.ascontiguousarray(np.moveaxis(logits, 1, axis))
    keywords = {"y_score": scores, "logits": True, "ignore_label": 255, "metrics": metrics}
    with pytest.raises(ff.InputError, match=r"y_score has 1 missing value.*row 2, at \[1, 3\]"):
        ff.evaluate(truth, **keywords)
    data = ff.evaluate(truth, **keywords, missing="drop").to_dict()["data"]
    assert (data["dropped"], data["rows"] + data["ignored"]) == (1, truth.size - 1)


@pytest.mark.parametrize("interpreted", [0, 10**9])
def test_ties_and_infinities_go_to_the_first_highest_class(interpreted):
    rng = np.random.default_rng(0)
    scores = rng.choice([-np.inf, -1, 0, 0, np.inf], (2, 7, 1100))
    scores[:, 6] = np.maximum(scores[:, 6], -1)
    with short_run(elements=interpreted):
        assert ff.evaluate(scores.argmax(1), y_score=scores, metrics=["accuracy"])["accuracy"] == 1


def test_ignore_label_on_plain_labels():
    report = ff.evaluate(
        ["a", "b", "?", "b"], list("abaa"), ignore_label="?", frequency=[1, 1, 5, 2]
    )
    assert report["accuracy"].value == 0.5
    assert report.to_dict()["data"] == {"rows": 4, "dropped": 0, "ignored": 5}
    assert ff.evaluate([0, 1, -100], [0, 1, 1], labels=[0, 1, -100])["accuracy"].value == 2 / 3


@pytest.mark.parametrize("metrics", [["iou_macro"], ["iou_macro", "log_loss"]])
def test_an_ignored_class_that_is_predicted_is_a_mistake_and_not_averaged(metrics):
    report = ff.evaluate(CLEAN, y_score=LOGITS, logits=True, ignore_label=0, metrics=metrics)
    pair = CLEAN[CLEAN > 0], LOGITS.argmax(1)[CLEAN > 0]
    expected = sk.jaccard_score(*pair, labels=[1, 2, 3], average="macro")
    assert report["iou_macro"].value == pytest.approx(expected)


def test_labels_name_the_class_axis():
    names = np.array(["sky", "road", "car", "tree"])
    report = ff.evaluate(names[CLEAN], y_score=LOGITS, labels=names, metrics=COUNTS)
    assert_same(report, by_hand(CLEAN, LOGITS, "y_score", metrics=COUNTS))
    assert report.table("classes")["class"].to_list() == names.tolist()


@pytest.mark.parametrize("metrics", [COUNTS, ["log_loss"]])
def test_compare_pairs_the_images(metrics):
    models = {"a": LOGITS, "b": LOGITS + masks(seed=1)[1], "c": LOGITS[::-1]}
    kept, keywords = TRUTH != 255, {"logits": True, "metrics": metrics}
    found = ff.compare(TRUTH, y_score=models, ignore_label=255, **keywords)
    flat = {name: np.moveaxis(x, 1, -1)[kept] for name, x in models.items()}
    expected = ff.compare(TRUTH[kept], y_score=flat, cluster=np.nonzero(kept)[0], **keywords)
    columns = ["difference", "low", "high", "p_value"]
    np.testing.assert_allclose(*(x.table("comparisons")[columns] for x in (found, expected)))


def test_a_threshold_is_tuned_on_masks():
    truth, logits = masks(20, classes=2)
    kept, score = truth != 255, expit(logits[:, 1] - logits[:, 0])
    found = ff.tune_threshold(truth, score, ignore_label=255, maximize="dice")
    expected = ff.tune_threshold(
        truth[kept], score[kept], cluster=np.nonzero(kept)[0], maximize="f1"
    )
    assert found.threshold == expected.threshold
    assert_same(found, expected, ["f1"])
    with pytest.raises(ff.InputError, match="counts of all rows together"):
        ff.tune_threshold(truth, score, ignore_label=255, maximize="dice_per_image")


@pytest.mark.parametrize("task", ["segmentation", "tagging"])
@pytest.mark.parametrize("ignored", [255, -100, 0])
def test_values_agree_with_torchmetrics(task, ignored):
    theirs = pytest.importorskip("torchmetrics.functional.classification")
    import torch

    truth, logits = masks(classes=6, size=(5, 7) if task == "segmentation" else (11,), void=ignored)
    truth, logits = torch.from_numpy(truth), torch.from_numpy(logits)
    functions = {
        "iou_macro": (theirs.multiclass_jaccard_index, "macro"),
        "accuracy": (theirs.multiclass_accuracy, "micro"),
        "f1_weighted": (theirs.multiclass_f1_score, "weighted"),
    }
    if ignored:
        functions["dice_macro"] = theirs.multiclass_f1_score, "macro"
        functions["recall_macro"] = theirs.multiclass_recall, "macro"
    passed = logits if task == "segmentation" else logits.transpose(1, 2)
    report = ff.evaluate(truth, y_score=passed, ignore_label=ignored, metrics=list(functions))
    for name, (function, average) in functions.items():
        expected = function(logits, truth, 6, average=average, ignore_index=ignored)
        assert report[name].value == pytest.approx(expected.item(), rel=1e-6)
