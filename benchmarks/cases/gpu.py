"""Validation loops whose tensors lie on a CUDA device.

Each call ends with numbers on the host, so no work is still queued when the clock stops.
"""

from functools import partial, wraps

import fourfold as ff
from benchmarks.registry import case


def on_cuda(prepare):
    @wraps(prepare)
    def if_there_is_one():
        import torch

        return prepare() if torch.cuda.is_available() else "no CUDA device"

    return if_there_is_one


def batches(count, shape, axis, dtype="float32", ignored=None):
    """Give pairs of truth and logits, of which the second have this shape."""
    import torch

    torch.manual_seed(0)
    found, entries = [], shape[:axis] + shape[axis + 1 :]
    for _ in range(count):
        truth = torch.randint(shape[axis], entries, device="cuda")
        if len(entries) == 3:
            truth = truth[:, ::16, ::16].repeat_interleave(16, 1).repeat_interleave(16, 2)
        logits = torch.randn(shape, device="cuda", dtype=getattr(torch, dtype))
        own = truth.unsqueeze(axis)
        logits.scatter_(axis, own, logits.gather(axis, own) + 4)
        if ignored is not None:
            truth[..., -entries[-1] // 16 :] = ignored
        found.append((truth, logits))
    return found


def ours(data, **settings):
    accumulator = ff.Accumulator(logits=True, **settings)
    for truth, logits in data:
        accumulator.update(truth, y_score=logits)
    return accumulator.report().to_floats()


def theirs(data, makers, **settings):
    metrics = [make(**settings).cuda() for make in makers]
    for truth, logits in data:
        for metric in metrics:
            metric.update(logits, truth)
    return [metric.compute().item() for metric in metrics]


def calls(data, makers, **settings):
    """Fourfold always checks its input, so torchmetrics is timed with and without its checks."""
    return {
        "fourfold": partial(ours, data, **settings),
        "torchmetrics": partial(theirs, data, makers),
        "torchmetrics unchecked": partial(theirs, data, makers, validate_args=False),
    }


def classifier(count, rows):
    from torchmetrics.classification import MulticlassAccuracy, MulticlassF1Score

    makers = [partial(MulticlassAccuracy, 1000, top_k=k, average="micro") for k in (1, 5)]
    makers.append(partial(MulticlassF1Score, 1000))
    data = batches(count, (rows, 1000), 1)
    return calls(data, makers, metrics=["accuracy", "f1_macro", "top5"])


def segmenter(count, shape):
    from torchmetrics.classification import MulticlassJaccardIndex

    makers = [partial(MulticlassJaccardIndex, 19, ignore_index=255)]
    data = batches(count, shape, 1, ignored=255)
    return calls(data, makers, metrics=["iou_macro"], ignore_label=255)


@case("Accuracy, macro F1 and top-5 from 200 batches of 256 × 1,000 logits")
@on_cuda
def validation_loop():
    return classifier(200, 256)


@case("Mean IoU from 20 maps of 19 × 512 × 512 logits")
@on_cuda
def mean_iou():
    return segmenter(20, (1, 19, 512, 512))


@case("Mean IoU from 20 batches of 8 × 19 × 512 × 1,024 logits")
@on_cuda
def mean_iou_of_batches():
    return segmenter(20, (8, 19, 512, 1024))


@case("Log loss from 50k × 1,000 logits")
@on_cuda
def log_loss():
    from torch.nn.functional import cross_entropy

    ((truth, scores),) = batches(1, (50_000, 1000), 1)
    return {
        "fourfold": lambda: ff.evaluate(truth, y_score=scores, logits=True, metrics=["log_loss"]),
        "PyTorch": lambda: cross_entropy(scores, truth).item(),
    }


@case("Log loss from 20 batches of 8 × 1,024 tokens × 50,257 bfloat16 logits")
@on_cuda
def tokens():
    from torchmetrics.text import Perplexity

    data = batches(20, (8, 1024, 50_257), 2, "bfloat16", ignored=-100)
    return {
        "fourfold": partial(ours, data, metrics=["log_loss"], ignore_label=-100),
        "torchmetrics": partial(theirs, data, [Perplexity], ignore_index=-100),
    }
