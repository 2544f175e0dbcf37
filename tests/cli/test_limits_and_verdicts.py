"""Neither a limit in per cent nor a missing test passes for a finding."""

import pytest

import fourfold as ff


@pytest.mark.parametrize("rule", [{"at_most": {"fpr": 5}}, {"at_least": {"recall": 80}}])
def test_a_limit_in_per_cent_is_refused(rule):
    with pytest.raises(ff.InputError, match="lies from 0 to 1"):
        ff.from_counts(tp=80, fp=90, fn=20, tn=810).check(**rule)
    with pytest.raises(ff.InputError, match="lies from 0 to 1"):
        ff.tune_threshold([1, 0, 1, 0], y_score=[0.9, 0.6, 0.4, 0.1], maximize="f1", **rule)


@pytest.mark.parametrize("settings", [{"metrics": ["max_error"]}, {"interval": None}])
def test_a_verdict_says_that_there_was_no_test(settings):
    report = ff.compare([1.5, 2, 3], {"a": [1.4, 2, 3.2], "b": [1.1, 2, 4]}, **settings)
    assert '"b" against "a" was not tested on' in " ".join(str(report).split())
