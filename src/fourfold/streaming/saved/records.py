"""A state as plain data: the schema of version 2, which docs/scale.md lays out.

These names are the file format. They say what is stored, and follow no class's fields.
"""

from typing import Any

import numpy as np

from fourfold.inputs.chunk import Chunk
from fourfold.inputs.clock import Clock
from fourfold.inputs.containers import Array
from fourfold.inputs.keys import as_keys
from fourfold.inputs.profile import DataProfile, ScoreProfile, Shape
from fourfold.inputs.reduced import is_reduced
from fourfold.inputs.rows import Rows
from fourfold.inputs.settings import Settings
from fourfold.inputs.task import Meaning
from fourfold.inputs.traffic import Tally, Traffic
from fourfold.planning.asked import with_family
from fourfold.planning.plan import STAKES, Plan, make_plan
from fourfold.streaming.held import as_rows, of_rows
from fourfold.streaming.state import State
from fourfold.streaming.summarised import Summarised
from fourfold.summaries.base import Record
from fourfold.summaries.bins import BinCells, Bins
from fourfold.summaries.building import Need
from fourfold.summaries.clusters import TOTALS, Clusters
from fourfold.summaries.runs import SortedRuns
from fourfold.summaries.sets import SummarySet

# Each stored name, with the attribute that holds it today.
_COLUMNS = {
    "truth": "truth",
    "prediction": "prediction",
    "score": "score",
    "weight": "weight",
    "frequency": "frequency",
    "cases": "merged",
    "unevenness": "unevenness",
    "slice": "group",
    "cluster": "cluster",
    "cost_fp": "cost_fp",
    "cost_fn": "cost_fn",
    "image": "image",
    "portion": "portion",
}
_PROFILE = {
    "family": "family",
    "truth_name": "truth_name",
    "true_labels": "truth",
    "prediction_name": "prediction_name",
    "predicted_labels": "predicted",
    "label_order": "order",
    "few_truths": "few_truths",
    "slice_names": "slice_names",
    "slice_floats": "slice_floats",
}
# These may be left out.
_OF_SHAPES = {name: name for name in ("may_be_labels", "class_axis", "entry_axes")}
_SCORES = {
    "name": "name",
    "width": "width",
    "headers": "headers",
    "in_unit_range": "in_unit_range",
    "sum_to_one": "sum_to_one",
    "only_zero_and_one": "only_labels",
    "range": "ends",
}


def to_record(state: State) -> Record:
    """Give what is stored of a state."""
    state = state.for_storage()
    return {
        "settings": state.settings.keywords(),
        "rows": state.size,
        "dropped": state.dropped,
        "ignored": state.ignored,
        "columns": state.columns,
        "profile": state.profile and _profile_record(state.profile),
        "held": list(map(_chunk_record, state.held)),
        "summarised": state.summarised and _summarised_record(state.summarised, state.plan),
        "traffic": (traffic := state.all_traffic) and _traffic_record(traffic),
    }


def from_record(record: Record) -> State:
    """Undo `to_record`. Data that does not fit the schema raises a built-in error."""
    settings = with_family(Settings.of(**record["settings"]))
    profile = record["profile"] and read_profile(record["profile"])
    summarised = None
    if record["summarised"]:
        plan = make_plan(profile, settings)
        summarised = _read_summarised(record["summarised"], plan)
        summarised.check(plan)
    held, columns = list(map(_read_chunk, record["held"])), dict(record["columns"])
    for scores in (x for chunk in held for x in chunk.scores if is_reduced(x)):
        _check_codes("top", scores["top"], len(record["profile"]["scores"]["classes"]))
    kept = (record["rows"], record["dropped"], held, summarised, columns)
    traffic = (_read_traffic(record["traffic"], settings),) if record.get("traffic") else ()
    return State(settings, profile, *kept, ignored=record.get("ignored", 0), traffic=traffic)


def stored_needs(plan: Plan) -> dict[str, Need]:
    """Name each summary that is kept: by what it holds, or after the first metric that reads it."""
    names = {measure.need: measure.name for measure in reversed(plan.measures)}
    names |= {x._replace(kind=BinCells): f"{y}_cells" for x, y in names.items() if x.kind is Bins}
    names |= {plan.counts: "counts", plan.class_counts: "classes", plan.moments: "moments"}
    names |= {plan.distribution: "distribution", STAKES: "stakes", TOTALS: "totals"}
    names[plan.values] = "values"
    if plan.calibrates:
        names |= {plan.calibration: "calibration", plan.calibration_cells: "calibration_cells"}
        names[plan.reliability] = "reliability"
    needs = plan.reduction.needs
    return {names[need]: need for need in (*needs.overall, *needs.by_slice, *needs.by_cluster)}


def _profile_record(profile: DataProfile) -> Record:
    record = {key: getattr(profile, name) for key, name in (_PROFILE | _OF_SHAPES).items()}
    record["arguments"], record["scores"] = list(map(list, profile.shapes)), None
    if scores := profile.scores:
        record["scores"] = {key: getattr(scores, name) for key, name in _SCORES.items()}
        ranges = scores.by_prediction
        record["scores"]["range_by_prediction"] = ranges and list(ranges.items())
        record["scores"]["classes"] = scores.classes
    return record


def read_profile(record: Record) -> DataProfile:
    """Give the profile that a record holds."""
    models = []
    if scores := record["scores"]:
        ranges = scores["range_by_prediction"]
        facts = {name: scores[key] for key, name in _SCORES.items()}
        facts["classes"] = scores.get("classes")
        models.append(ScoreProfile(**facts, by_prediction=ranges and dict(ranges)))
    facts = {name: record[key] for key, name in _PROFILE.items()}
    facts |= {name: record[key] for key, name in _OF_SHAPES.items() if key in record}
    shapes = tuple(Shape(*argument) for argument in record["arguments"])
    return DataProfile(**facts, models=tuple(models), shapes=shapes)


def _rows_record(rows: Rows) -> Record:
    arrays = rows.arrays()
    return {key: arrays[name] for key, name in _COLUMNS.items() if name in arrays}


def _read_rows(record: Record, limits: dict[str, int]) -> Rows:
    """`limits` has the number of codes in each coded column, to keep kernels in bounds."""
    if len({len(values) for values in record.values()}) != 1:
        raise ValueError("columns of different lengths")
    for key in record.keys() & limits.keys():
        _check_codes(key, record[key], limits[key])
    return Rows(record["truth"]).with_arrays({_COLUMNS[key]: x for key, x in record.items()})


def _check_codes(name: str, codes: Array, limit: int) -> None:
    if codes.dtype.kind not in "iub" or (
        codes.size and not 0 <= codes.min() <= codes.max() < limit
    ):
        raise ValueError(f"a code of {name} is out of range")


def _keys_record(keys: Array) -> Any:
    return keys.tolist() if keys.dtype == object else keys


def _read_keys(keys: Any) -> Array:
    return keys if isinstance(keys, np.ndarray) else as_keys(keys)


def _chunk_record(chunk: Chunk) -> Record:
    true, predicted, *_ = [labels and list(labels.items()) for labels in chunk.labels] + [None]
    return {
        "columns": _rows_record(as_rows(chunk)),
        "true_labels": true,
        "predicted_labels": predicted,
        "slices": _keys_record(chunk.slices),
        "clusters": _keys_record(chunk.clusters),
        "weight_unit": chunk.unit,
    }


def _read_chunk(record: Record) -> Chunk:
    slices, clusters = _read_keys(record["slices"]), _read_keys(record["clusters"])
    sides = {"truth": record["true_labels"], "prediction": record["predicted_labels"]}
    labels = {
        key: pairs and dict(pairs) for key, pairs in sides.items() if key in record["columns"]
    }
    limits = {key: max(own) + 1 for key, own in labels.items() if own}
    rows = _read_rows(record["columns"], limits | {"slice": slices.size, "cluster": clusters.size})
    rows.groups = slices.size or 1
    return of_rows(rows, list(labels.values()), slices, clusters, record["weight_unit"])


def _traffic_record(traffic: Traffic) -> Record:
    def of_tally(tally: Tally) -> Record:
        counts = {"slice": tally.group, "code": tally.code, "weight": tally.weight}
        return counts | {"values": _keys_record(tally.values), "dropped_bits": tally.shift}

    clock = traffic.clock
    return {
        "zone": clock.basis,
        "first": clock.first,
        "last": clock.last,
        "slices": _keys_record(traffic.slices),
        "slice_names": traffic.slice_names,
        "sums": traffic.sums,
        "predicted": traffic.predicted and of_tally(traffic.predicted),
        "levels": traffic.levels and of_tally(traffic.levels),
        "profile": traffic.said and _profile_record(traffic.said),
    }


def _read_traffic(record: Record, settings: Settings) -> Traffic:
    def tally(one: Record) -> Tally:
        values = _read_keys(one["values"])
        _check_codes("slice", one["slice"], slices.size)
        _check_codes("value", one["code"], values.size)
        if not one["slice"].shape == one["code"].shape == one["weight"].shape:
            raise ValueError("columns of different lengths")
        return Tally(one["slice"], one["code"], one["weight"], values, one["dropped_bits"])

    clock = Clock(settings.every, record["zone"], record["first"], record["last"])
    slices = _read_keys(record["slices"])
    predicted, levels = (record[name] and tally(record[name]) for name in ("predicted", "levels"))
    facts = (record["profile"] and read_profile(record["profile"]), tuple(record["slice_names"]))
    return Traffic(clock, slices, record["sums"], predicted, levels, *facts)


def _summarised_record(summarised: Summarised, plan: Plan) -> Record:
    def named(summaries: dict[Need, Any]) -> Record:
        return {name: summaries[x].record() for name, x in needs.items() if x in summaries}

    def level(one: SummarySet) -> Record:
        units = None
        if clusters := one.clusters:
            codes = {"cluster": clusters.cluster, "slice": clusters.owner}
            units = {**codes, "summaries": named(clusters.summaries)}
        return {"summaries": named(one.summaries), "by_cluster": units}

    needs, meaning, summaries = stored_needs(plan), summarised.meaning, summarised.summaries
    return {
        "task": meaning.kind,
        "classes": summarised.classes,
        "score_columns": meaning.score_columns,
        "confidence_scale": meaning.confidence,
        "weight_unit": summaries.unit,
        "slices": _keys_record(summarised.slices),
        "clusters": _keys_record(summarised.clusters),
        "overall": level(summaries),
        "by_slice": summaries.slices and level(summaries.slices),
        "sorted_scores": [
            {"layout": layout, "column": column, "runs": list(map(_rows_record, x.runs))}
            for (layout, column), x in summarised.runs.items()
        ],
        "raw_logits": summarised.raw_logits,
        "baselines": summarised.baselines,
    }


def _read_summarised(record: Record, plan: Plan) -> Summarised:
    def by_need(named: Record) -> dict[Need, Any]:
        return {x: x.from_record(named[name]) for name, x in needs.items() if name in named}

    def level(one: Record, groups: int) -> SummarySet:
        units = one["by_cluster"]
        clusters = units and Clusters(units["cluster"], units["slice"], by_need(units["summaries"]))
        sampled = plan.profile.has("sample_weight")
        return SummarySet(
            by_need(one["summaries"]), groups, record["weight_unit"], sampled, None, clusters
        )

    needs, classes = stored_needs(plan), record["classes"]
    slices, clusters = _read_keys(record["slices"]), _read_keys(record["clusters"])
    summaries, runs = level(record["overall"], 1), {}
    summaries.slices = record["by_slice"] and level(record["by_slice"], slices.size)
    for one in record["sorted_scores"]:
        limits = {
            "slice": (slices.size or 1) * (len(classes) if one["layout"] == "balanced" else 1)
        }
        each = (_read_rows(run, limits).but(logits=plan.task.logits) for run in one["runs"])
        runs[one["layout"], one["column"]] = SortedRuns(tuple(each))
    meaning = Meaning.of(
        record["task"], classes, record["score_columns"], record["confidence_scale"]
    )
    flaws = (record["raw_logits"], dict(record["baselines"]))
    return Summarised(meaning, classes, summaries, runs, slices, clusters, *flaws)
