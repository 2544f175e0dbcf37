"""PyTorch's tensors on a device give the host's results, and only reduced fields leave it.

Without a GPU, the tensors stay on the CPU and are only said to lie on a device.
"""

import numpy as np
import pytest

import fourfold as ff
from fourfold.inputs import containers, device_masks, devices
from fourfold.planning import arrival
from tests.requirements import needed

COUNTS = ["accuracy", "f1_macro", "iou_macro"]
SUMS = [*COUNTS, "top3", "log_loss", "brier", "ece"]
# The entries' shape, the classes, their axis, and the ignored label.
LAYOUTS = {
    "rows": ((240,), 40, 1, None),
    "masks": ((6, 9, 11), 40, 1, 255),
    "tokens": ((6, 30), 300, 2, -100),
}


@pytest.fixture
def torch():
    needed("array_api_compat")
    return needed("torch")


@pytest.fixture
def placed(torch, monkeypatch):
    monkeypatch.setattr(device_masks, "WORTH_COUNTING", 0)
    if torch.cuda.is_available():
        return lambda tensor: tensor.cuda()
    xp = needed("array_api_compat").array_namespace(torch.empty(0))
    monkeypatch.setattr(arrival, "device_namespace", lambda x: xp if torch.is_tensor(x) else None)
    return lambda tensor: tensor


def drawn(torch, layout, dtype="float32"):
    """Give the truth, the logits and the settings."""
    entries, classes, axis, ignored = LAYOUTS[layout]
    rng = np.random.default_rng(classes)
    y, logits = rng.integers(classes, size=entries), rng.normal(size=(*entries, classes))
    logits += 2 * (y[..., None] == np.arange(classes))
    if ignored:
        void = rng.random(entries) < 0.2
        y[void], logits[void] = ignored, rng.choice([np.nan, -np.inf, 0], (void.sum(), 1))
    logits = torch.from_numpy(np.moveaxis(logits, -1, axis).copy()).to(getattr(torch, dtype))
    return torch.from_numpy(y), logits, {"logits": True, "ignore_label": ignored}


def both_ways(y, scores, **settings):
    accumulator, step = ff.Accumulator(**settings), len(y) // 3
    for at in range(0, len(y), step):
        accumulator.update(y[at : at + step], y_score=scores[at : at + step])
    return ff.evaluate(y, y_score=scores, **settings), accumulator.report()


def assert_as_on_the_host(reports, y, scores, **settings):
    expected = ff.evaluate(y.numpy(), y_score=scores.double().numpy(), **settings)
    for report in reports:
        found, wanted = (x.to_floats(intervals=True) for x in (report, expected))
        assert found == pytest.approx(wanted, rel=1e-10, nan_ok=True)
        assert report.to_dict()["data"] == expected.to_dict()["data"]
        assert report.warnings == expected.warnings


@pytest.mark.parametrize("metrics", [COUNTS, SUMS, ["ece"]])
@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_results_are_the_hosts(torch, placed, layout, dtype, metrics):
    y, scores, settings = drawn(torch, layout, dtype)
    reports = both_ways(placed(y), placed(scores), metrics=metrics, **settings)
    assert_as_on_the_host(reports, y, scores, metrics=metrics, **settings)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_probabilities_too(torch, placed, layout, dtype):
    y, scores, settings = drawn(torch, layout, dtype)
    scores, settings["logits"] = scores.softmax(LAYOUTS[layout][2]), False
    reports = both_ways(placed(y), placed(scores), metrics=SUMS, **settings)
    assert_as_on_the_host(reports, y, scores, metrics=SUMS, **settings)


@pytest.mark.parametrize("metrics", [COUNTS, SUMS])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_however_the_tensors_come(torch, placed, layout, metrics):
    y, scores, settings = drawn(torch, layout, "bfloat16")
    there, settings["metrics"] = placed(scores), metrics
    reports = [
        *both_ways(placed(y), there.clone().requires_grad_() * 1, **settings),
        *both_ways(placed(y), there.transpose(0, -1).contiguous().transpose(0, -1), **settings),
        *both_ways(placed(y).repeat_interleave(2, -1)[..., ::2], there, **settings),
        *both_ways(y.short(), there.repeat_interleave(2, -1)[..., ::2], **settings),
        *both_ways(y.numpy(), there, **settings),
        *both_ways(placed(y), scores, **settings),
    ]
    with torch.inference_mode(), torch.autocast(there.device.type):
        reports += both_ways(placed(y), there, **settings)
    assert_as_on_the_host(reports, y, scores, **settings)


@pytest.mark.parametrize("metrics", [COUNTS, SUMS])
@pytest.mark.parametrize("most", [1, 1000, 9000])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_large_image_or_sequence_is_cut_up(torch, placed, monkeypatch, layout, most, metrics):
    y, scores, settings = drawn(torch, layout)
    monkeypatch.setattr(devices, "AT_ONCE", most)
    _, classes, axis, _ = LAYOUTS[layout]
    assert max(x.numel() for _, x in devices.blocks_of(scores, axis)) <= max(most, classes)
    report = ff.evaluate(placed(y), y_score=placed(scores), metrics=metrics, **settings)
    assert_as_on_the_host([report], y, scores, metrics=metrics, **settings)


@pytest.mark.parametrize("keyword", ["cluster", "by", "sample_weight", "by entry"])
@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64"])
def test_masks_that_are_counted_keep_their_images(torch, placed, monkeypatch, keyword, dtype):
    y, scores, settings = drawn(torch, "masks")
    y, settings["metrics"] = y.to(getattr(torch, dtype)), COUNTS
    y[2] = 255
    if keyword == "by entry":
        settings["sample_weight"] = np.random.default_rng(0).random(y.shape)
    else:
        settings |= {keyword: [1, 2, 3, 3, 2, 1], "metrics": [*COUNTS, "dice_per_image"]}
        monkeypatch.setattr(arrival, "top_on_device", lambda *_: pytest.fail("It was copied."))
    for truth in (y,) if keyword == "by entry" else (y, y[:, None]):
        report = ff.evaluate(placed(truth), y_score=placed(scores), **settings)
        assert_as_on_the_host([report], y, scores, **settings)


@pytest.mark.parametrize("stray", [40, -1, 2**31 - 1, -(2**40)])
def test_counted_masks_refuse_a_label_without_scores(torch, placed, stray):
    y, scores, settings = drawn(torch, "masks")
    y[3, 4, 5], scores[3, :, 4, 5] = stray, 0
    with pytest.raises(ff.InputError, match=f"holds {stray}, but the scores"):
        ff.evaluate(placed(y), y_score=placed(scores), metrics=COUNTS, **settings)


def test_infinite_logits_share_the_probability(torch, placed):
    inf = float("inf")
    scores = torch.tensor([[inf, 3, inf, -inf], [0, inf, 1, 2], [0, 0, -inf, 0]])
    for report in both_ways([2, 1, 3], placed(scores), logits=True, metrics=["nll", "brier"]):
        assert report["log_loss"].value == pytest.approx(np.log(6) / 3, rel=1e-14)
        assert report["brier"].value == pytest.approx((1 / 2 + 2 / 3) / 3, rel=1e-14)


@pytest.mark.parametrize("metrics", [COUNTS, SUMS])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_a_few_bytes_leave_for_each_entry(torch, placed, monkeypatch, layout, metrics):
    y, scores, settings = drawn(torch, layout)
    copied, from_array = [], containers._from_array
    monkeypatch.setattr(containers, "_from_array", lambda x: copied.append(x) or from_array(x))
    both_ways(y.numpy(), placed(scores), metrics=metrics, **settings)
    sent = sum(x.nbytes for x in copied if x.dtype != np.int64) / (2 * y.numel())
    assert 1 <= sent <= (56 if metrics == SUMS else {"rows": 12, "masks": 1, "tokens": 4}[layout])


@pytest.mark.parametrize("metrics", [COUNTS, SUMS])
@pytest.mark.parametrize("value", [np.nan, -np.inf])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_entry_without_a_usable_score_is_missing(torch, placed, layout, value, metrics):
    y, scores, settings = drawn(torch, layout)
    entry = (3, 4, 5)[: y.ndim]
    y[entry], scores.movedim(LAYOUTS[layout][2], -1)[entry] = 0, value
    y, scores, settings["metrics"] = placed(y), placed(scores), metrics
    with pytest.raises(ff.InputError, match=r"y_score has 1 missing value.*row 3.*-inf"):
        ff.evaluate(y, y_score=scores, **settings)
    for report in both_ways(y, scores, missing="drop", **settings):
        assert report.to_dict()["data"]["dropped"] == 1


def test_what_cannot_be_reduced_is_copied(torch, placed):
    y, scores, settings = drawn(torch, "rows", "bfloat16")
    for truth, some in ((y % 5, scores[:, :5]), (y % 2, scores[:, :2]), (y % 2, scores[:, 0])):
        reports = both_ways(placed(truth), placed(some), **settings)
        assert_as_on_the_host(reports, truth, some, **settings)


@pytest.mark.parametrize(
    ("ignored", "size"), [(255, 1), (256, 2), (-100, 2), (-(2**15), 2), (2**15, 8)]
)
def test_many_labels_leave_in_fewer_bytes(torch, placed, ignored, size):
    class Remote(torch.Tensor):
        is_cpu = False

    y = torch.arange(1 << 17).reshape(2, 256, 256) % 19
    y[:, 0] = ignored
    values = containers.unpack(placed(y).as_subclass(Remote)).values
    assert values.itemsize == size
    assert (values == y.numpy()).all()


def test_only_the_counts_of_masks_leave(torch, placed, monkeypatch):
    y, scores = placed(torch.ones(6, 99, 99, dtype=torch.int64)), placed(torch.rand(6, 3, 99, 99))
    copied, from_array = [], containers._from_array
    monkeypatch.setattr(containers, "_from_array", lambda x: copied.append(x.size) or from_array(x))
    both_ways(y, scores, metrics=COUNTS)
    assert 0 < sum(copied) < 99
