"""Each finding of an audit in one sentence that needs no statistics and holds no figure."""

from collections.abc import Iterable

from paritywatch.reporting.findings import Finding

PLAIN_FINDINGS = {
    "positive_absent": "The value that should mark a positive case occurs in no row.",
    "positive_unused": "It is not certain that high scores are the positive ones, as was assumed.",
    "positives_listed": "Several values were read as positive, as the spec lists them.",
    "listed_value_absent": "A value that the spec lists occurs in no row, and may be misspelled.",
    "several_models": "The table seems to mix several models, whose gaps can cancel each other.",
    "weights_may_be_counts": (
        "Each row may stand for many people, so the results may be surer than they look."
    ),
    "single_group": "A sensitive column holds only one group, and was left out.",
    "ids_with_decimals": "Ids with and without a decimal point were counted as different people.",
    "value_may_mean_unknown": "A value that may be a code for 'unknown' was read as a real one.",
    "missing_value_kept": "A code for 'unknown' occurs in a column where it was read as a value.",
    "groups_carried": "Some rows got their group from another row of the same person.",
    "unlabeled_as_negative": "Rows without a recorded outcome were counted as not having it.",
    "repeated_ids": (
        "Some people seem to have several rows, which were counted as separate people. The results "
        "are less sure than they look."
    ),
    "ids_differ_in_case": "Ids that differ only in letter case were counted as different people.",
    "group_names_merged": "Several spellings of a name were read as one group.",
    "group_names_alike": "Groups with similar names were kept apart, and may be one group.",
    "group_may_mean_unknown": "A group's name suggests that it holds people of unknown group.",
    "rows_selected": "Only some of the table's rows were chosen for the audit.",
    "rows_left_out": "Rows for which the model gave no output were left out.",
    "unknown_groups": "Some people's group is unknown, so they are in no comparison.",
    "few_subjects": "A group has few people with many rows each, so its results are unsure.",
    "subjects_in_several_groups": "Some people are recorded in more than one group.",
    "labels_missing_unevenly": (
        "The outcome is unknown more often in some groups, which can create a gap or hide one."
    ),
    "labels_depend_on_decision": (
        "Whether an outcome was recorded depends on the model's decision. The error rates are "
        "corrected for that under an assumption, or cannot be known."
    ),
    "labels_one_class": "Only one kind of outcome was recorded, so most error rates are unknown.",
    "few_subjects_hold_most_rows": (
        "A few people hold most of the rows, so the results are mostly about them."
    ),
    "strata_unmatched": "Part of a group has nobody in the same circumstances to be compared with.",
    "prediction_off_scale": "The predictions do not seem to be in the outcome's units.",
    "few_outcomes": "A group has few known outcomes, so its results are less sure than they look.",
    "heavy_tails": "A few extreme values make a group's results less sure than they look.",
    "error_gap_matches_spread": "A group's larger errors match how much its outcomes vary.",
    "threshold_off_scale": (
        "The threshold does not fit the scores, so these are probably not the decisions in use."
    ),
    "threshold_unlikely": (
        "The threshold gives one decision to almost everyone, so it is probably not the one in use."
    ),
    "top_not_filled": "Tied scores leave many of the available places unfilled.",
    "miss_rate_gap": "A group is surely missed more often, which the verdict does not show.",
    "false_alarm_gap": ("A group surely has more false alarms, which the verdict does not show."),
    "calibration_gap": (
        "The same score means a different risk in different groups, which the chosen measures do "
        "not show."
    ),
    "gap_between_other_groups": (
        "Two groups are further apart than is accepted, though neither is from the reference group."
    ),
    "small_group_unfair": (
        "A group that is too small to decide the verdict is surely outside the accepted range."
    ),
    "strata_differ": "The gap differs between the settings compared, so the average may hide one.",
    "strata_change_the_answer": (
        "There is a gap until the comparison is adjusted, so the result depends on whether that "
        "adjustment is justified."
    ),
    "subgroups_served_worse": "A search found subgroups that are surely served worse.",
    "search_incomplete": "The search for subgroups could not cover all that was asked.",
    "one_decision": "The model decides everyone alike, so equal rates say nothing of its quality.",
    "decisions_reversed": "The decisions are worse than chance, and may be coded the wrong way.",
    "scores_reversed": "The scores are worse than chance, and may run the wrong way.",
    "scores_not_probabilities": "The scores are not probabilities, so calibration is not measured.",
    "unfair_before_correction": "With so many comparisons, one of the gaps could be chance.",
    "criteria_disagree": "For one group, the model is within range on one measure and not another.",
    "parity_gap_matches_prevalence": (
        "The gap in selection matches how often the outcome occurs in each group."
    ),
    "smaller_group_favored": "The smaller group is served better than the larger one.",
    "two_valued_score": "The scores seem to be decisions already, so a threshold can do little.",
    "groups_left_alone": "Some groups lack the outcomes that a threshold of their own needs.",
    "model_over_budget": (
        "The model selects more people than the budget allows. 'Today' here means the model with "
        "its threshold moved to keep the budget."
    ),
    "small_groups": "The thresholds of the smallest groups are imprecise.",
    "below_min_sensitivity": "Not every policy reaches the lowest sensitivity that was asked for.",
    "inexact_search": "Not every set of thresholds was tried, so a slightly better one may exist.",
    "endpoint_gives_classes": "The model answered with decisions, which were treated as scores.",
    "spec_changed": "The model's threshold or the standard changed during this period.",
    "subject_not_named": "Rows were counted as separate people, though a person may have several.",
    "window_past_retention": "Some of this period's rows had already been deleted.",
    "several_model_versions": "The rows come from several versions of the model.",
    "groups_absent": "A group that the model usually serves has no rows in this period.",
    "outcomes_pending": "Many outcomes have not arrived yet, so the results may change.",
}
_WITHHELD = "Its text is hidden, since it may quote a small count. The manual explains its code."


def without_figures(findings: Iterable[Finding]) -> list[Finding]:
    """Return one finding for each code, with a message that is the same whatever the data."""
    first: dict[str, Finding] = {}
    for each in findings:
        first.setdefault(each.code, each)
    return [
        each.model_copy(update={"message": PLAIN_FINDINGS.get(code, _WITHHELD)})
        for code, each in first.items()
    ]
