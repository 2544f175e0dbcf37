"""Notice a long table of several models that is about to be measured as one."""

from contextlib import suppress
from typing import Any

import numpy as np

from fourfold.errors import InputError, listed, quoted, spelled
from fourfold.inputs.columns import Column
from fourfold.inputs.items import one_id
from fourfold.inputs.long_form import model_codes
from fourfold.inputs.slices import cluster_codes
from fourfold.sources.arguments import Arguments, Names
from fourfold.sources.first_rows import head
from fourfold.sources.frames import Frame
from fourfold.sources.usual_names import item_names, names_of_models

# Not all, since a few rows may be lacking, and the first rows may end within an item.
_SHARED = 0.9


def refuse_pooled_models(arguments: Arguments, frame: Frame | None) -> None:
    """Refuse an unnamed column such as "model" whose values each have the same items.

    Its name alone proves nothing: cars have models too.
    """
    if frame is None or arguments.model is not None:
        return
    if not (candidates := names_of_models(frame.names)):
        return
    used = arguments.names()
    taken = {name for names in used.values() for name in names}
    ids = [used["id"]] if "id" in used else [[name] for name in item_names(frame.names)]
    truth = arguments.y_true if isinstance(arguments.y_true, Names) else ()
    for name in (x for x in candidates if x not in taken):
        for key in (x for x in ids if name not in x):
            if models := _models_of_same_items(frame, name, key, truth[:1]):
                raise InputError(
                    f"column {quoted(name)} has several models ({listed(models, most=3)}) with the "
                    f"same items of {listed(key)}, whose rows must not be pooled. Use compare, "
                    f"with {spelled('model', name)} and {spelled('id', key[0])}; or to pool and "
                    f"slice them all the same, pass {spelled('by', name)}."
                )


def _models_of_same_items(frame: Frame, name: Any, key: list[Any], truth: Any) -> list[str]:
    with suppress(InputError):
        (source,) = head(frame, [name])
        if source.values.ndim > 1 or (source.values == source.values[:1]).all():
            return []
        source, *facts = head(frame, list(dict.fromkeys([name, *key, *truth])))
        codes, models = model_codes(source)
        if _repeat(codes, one_id([x for x in facts if x.values.ndim == 1] or [source])):
            return models
    return []


def _repeat(models: Any, items: Column) -> bool:
    """Tell whether the later models have their items as often as the first has them."""
    codes, keys = cluster_codes(items)
    first = np.bincount(codes[models == 0], minlength=keys.size)
    later = models > 0
    cells, counts = np.unique(
        models[later] * np.int64(keys.size) + codes[later], return_counts=True
    )
    alike = counts == first[cells % keys.size]
    return bool(np.count_nonzero(first) > 1 and alike.size and alike.mean() >= _SHARED)
