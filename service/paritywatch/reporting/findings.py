"""Findings, and the table of their codes. Programs match on a code, so none is ever renamed."""

from typing import Literal

from paritywatch.schema import Output

Severity = Literal["info", "warning"]

NOTABLE_SHARE = 0.05
"""A finding about rows that lack a value is a warning from this share of the rows up."""

FINDINGS: dict[str, Severity] = {
    # How the columns were read
    "positive_absent": "warning",
    "positive_unused": "warning",
    "several_models": "warning",
    "weights_may_be_counts": "warning",
    "single_group": "warning",
    "unlabeled_as_negative": "info",
    "repeated_ids": "warning",
    "ids_differ_in_case": "warning",
    "ids_with_decimals": "warning",
    "group_names_merged": "info",
    "group_names_alike": "warning",
    "group_may_mean_unknown": "warning",
    "value_may_mean_unknown": "warning",
    "missing_value_kept": "warning",
    "positives_listed": "info",
    "listed_value_absent": "warning",
    "rows_selected": "info",
    "groups_carried": "info",
    # Rows that lack a value. Audits have the first two codes, and other reports the rest.
    "rows_left_out": "warning",
    "unknown_groups": "warning",
    "without_prediction": "warning",
    "unknown_group": "warning",
    "unlabeled_rows": "warning",
    # An audit's sample
    "few_subjects": "warning",
    "subjects_in_several_groups": "warning",
    "labels_missing_unevenly": "warning",
    "labels_depend_on_decision": "warning",
    "labels_one_class": "warning",
    "few_subjects_hold_most_rows": "warning",
    "strata_unmatched": "warning",
    # A regression
    "prediction_off_scale": "warning",
    "few_outcomes": "warning",
    "heavy_tails": "warning",
    "error_gap_matches_spread": "info",
    # An audit's decisions
    "threshold_off_scale": "warning",
    "threshold_unlikely": "warning",
    "top_not_filled": "warning",
    # Gaps that an audit's verdict hides
    "miss_rate_gap": "warning",
    "false_alarm_gap": "warning",
    "calibration_gap": "warning",
    "gap_between_other_groups": "warning",
    "small_group_unfair": "warning",
    "strata_differ": "warning",
    "strata_change_the_answer": "warning",
    "counts_hidden": "info",
    # An audit's search for subgroups
    "subgroups_served_worse": "warning",
    "no_subgroup_found": "info",
    "search_incomplete": "warning",
    # An audit's model and verdicts
    "one_decision": "warning",
    "baseline_one_decision": "warning",
    "decisions_reversed": "warning",
    "scores_reversed": "warning",
    "scores_not_probabilities": "info",
    "unfair_before_correction": "warning",
    "criteria_disagree": "warning",
    "parity_gap_matches_prevalence": "info",
    "smaller_group_favored": "info",
    # Mitigations
    "two_valued_score": "warning",
    "groups_left_alone": "warning",
    "groups_share_threshold": "info",
    "model_over_budget": "warning",
    "small_groups": "warning",
    "below_min_sensitivity": "warning",
    "inexact_search": "warning",
    # Studies
    "subject_unnamed": "warning",
    "group_lacks_class": "warning",
    "constant_feature": "info",
    "id_left_out": "info",
    "missing_features": "info",
    "feature_gives_label": "warning",
    "feature_counts_rows": "warning",
    "features_not_checked": "info",
    "uneven_truncation": "warning",
    "diverged": "warning",
    "target_missed": "info",
    "budget_raises_threshold": "info",
    "no_skill": "warning",
    "weak_seed": "warning",
    "gpu_unusable": "info",
    # Endpoints
    "endpoint_gives_classes": "warning",
    # Deployments
    "subject_not_named": "warning",
    "future_timestamps": "warning",
    "spec_changed": "warning",
    "stored_as_shadow": "info",
    "versions_paired": "info",
    "window_past_retention": "warning",
    "several_model_versions": "info",
    "groups_absent": "warning",
    "outcomes_pending": "warning",
}
"""Each code's severity. A minor case of a warning is reported as `info`."""


class Finding(Output):
    """Something to know before acting on the numbers."""

    code: str
    """A stable name for this kind of finding."""
    severity: Severity
    """A warning means that the numbers may mislead."""
    message: str
    """What was found, and what to do about it."""


def finding(code: str, message: str, *, minor: bool = False) -> Finding:
    """Make a finding with its code's severity, or with `info` if this case is `minor`."""
    severity = FINDINGS[code]
    return Finding(code=code, severity="info" if minor else severity, message=message)


def on_missing(code: str, rows: int, total: int, message: str) -> Finding:
    """Make a finding about `rows` of `total` that lack a value, which is minor if they are few."""
    return finding(code, message, minor=rows < NOTABLE_SHARE * total)
