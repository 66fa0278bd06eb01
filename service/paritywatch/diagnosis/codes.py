"""This module lists the stable codes of a diagnosis, which programs match on."""

from typing import Literal

CheckCode = Literal[
    "population",
    "historical",
    "measurement",
    "temporal",
    "omitted_variable",
    "aggregation",
    "sampling",
    "linkage",
    "truncation",
    "subject_leakage",
    "unawareness",
    "proxy",
    "awareness",
    "counterfactual",
]

CheckStatus = Literal["found", "clear", "inconclusive", "not_checked"]
EvidenceStatus = Literal["found", "clear", "inconclusive", "context"]

GapRate = Literal["selection_rate", "true_positive_rate", "false_positive_rate", "prevalence"]

MeasureName = Literal[
    "row_ratio",
    "subject_ratio",
    "row_share_to_target",
    "subject_share_to_target",
    "distance_from_target",
    "label_rate_ratio",
    "adjusted_label_rate_ratio",
    "missing_rate_gap",
    "noise_ratio",
    "spread_ratio",
    "group_share_ratio",
    "error_rate_ratio",
    "adjusted_error_rate_ratio",
    "auc_gap",
    "reversal",
    "rows_per_subject_ratio",
    "row_interval_ratio",
    "few_connections",
    "cut_rate_ratio",
    "steps_lost_ratio",
    "shared_subjects",
    "rows_of_shared_subjects",
    "sensitive_feature",
    "proxy_auc",
    "joint_proxy_auc",
    "consistency",
    "unlike_scores",
    "excess_disagreement",
    "changed_by_flip",
    "changed_by_graph",
]

Remedy = Literal[
    # A study can try these: all but the last are kinds of arm.
    "mixup",
    "reweighting",
    "group_label_reweighting",
    "group_thresholds",
    "fairness_penalty",
    "length_policy",
    # These are changes that the user makes to the data or the model.
    "collect_data",
    "review_labels",
    "align_measurement",
    "retrain",
    "add_feature",
    "remove_feature",
    "model_by_group",
    "balance_subjects",
    "split_by_subject",
    "smooth_model",
]
