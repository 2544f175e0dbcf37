"""A long list of flags, grouped in ``--help`` as the keywords are in the docstring of evaluate."""

import click

SECTIONS = {
    "What to measure": "y_true y_pred y_score value truth_file sheet tp fp fn tn metrics",
    "The decision": "reference margin require unpaired maximize minimize at_least at_most "
    "max_flagged on each_slice folds",
    "What the columns mean": "task pos_label labels threshold logits class_axis ignore_label "
    "better missing",
    "How the rows came about": "sample_weight frequency cluster id model",
    "Where and when": "by find_errors time every",
    "What is at stake": "baseline prevalence cost_fp cost_fn cost_matrix",
    "Settings of metrics": "beta k top fpr_range tpr_range standardize bins quantile power "
    "resolution",
    "Uncertainty": "interval n_resamples confidence random_state difference half_width",
    "Output": "format table html figure save_state",
}
_FEW = 16


class GroupedCommand(click.Command):
    """A command whose help has a section for each group of flags, unless they are few."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = (x for x in self.get_params(ctx) if isinstance(x, click.Option))
        left = {x.name: entry for x in options if (entry := x.get_help_record(ctx))}
        sections = {
            title: [left.pop(name) for name in names.split() if name in left]
            for title, names in (SECTIONS.items() if len(left) > _FEW else ())
        }
        sections["Other" if sections else "Options"] = list(left.values())
        for title, entries in sections.items():
            if entries:
                with formatter.section(title):
                    formatter.write_dl(entries)
