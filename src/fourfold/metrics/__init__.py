"""scikit-learn's metrics under the same names and signatures: change the import and nothing else.

>>> from fourfold.metrics import f1_score
>>> f1_score([1, 1, 0, 0], [1, 0, 1, 0])
0.5
"""

from fourfold.metrics.agreement import (
    accuracy_score,
    balanced_accuracy_score,
    class_likelihood_ratios,
    cohen_kappa_score,
    hamming_loss,
    matthews_corrcoef,
    zero_one_loss,
)
from fourfold.metrics.areas import average_precision_score, roc_auc_score
from fourfold.metrics.curves import (
    auc,
    confusion_matrix_at_thresholds,
    det_curve,
    precision_recall_curve,
    roc_curve,
)
from fourfold.metrics.deviances import (
    mean_gamma_deviance,
    mean_poisson_deviance,
    mean_tweedie_deviance,
)
from fourfold.metrics.diagnostic import (
    false_negative_rate,
    false_positive_rate,
    informedness_score,
    markedness_score,
    npv_score,
    specificity_score,
)
from fourfold.metrics.distances import euclidean_distances
from fourfold.metrics.explained import (
    d2_absolute_error_score,
    d2_pinball_score,
    d2_tweedie_score,
    explained_variance_score,
    r2_score,
)
from fourfold.metrics.margins import hinge_loss, top_k_accuracy_score
from fourfold.metrics.matrices import confusion_matrix, multilabel_confusion_matrix
from fourfold.metrics.notices import ConventionWarning, UndefinedMetricWarning
from fourfold.metrics.precision_recall import (
    f1_score,
    fbeta_score,
    jaccard_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from fourfold.metrics.probabilities import (
    brier_score_loss,
    d2_brier_score,
    d2_log_loss_score,
    log_loss,
)
from fourfold.metrics.regression import (
    max_error,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_pinball_loss,
    mean_squared_error,
    mean_squared_log_error,
    median_absolute_error,
    residual_sum_of_squares,
    root_mean_squared_error,
    root_mean_squared_log_error,
)
from fourfold.metrics.text_report import classification_report
from fourfold.metrics.thresholds import metric_at_thresholds

__all__ = [
    "ConventionWarning",
    "UndefinedMetricWarning",
    "accuracy_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "brier_score_loss",
    "class_likelihood_ratios",
    "classification_report",
    "cohen_kappa_score",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "d2_absolute_error_score",
    "d2_brier_score",
    "d2_log_loss_score",
    "d2_pinball_score",
    "d2_tweedie_score",
    "det_curve",
    "euclidean_distances",
    "explained_variance_score",
    "f1_score",
    "false_negative_rate",
    "false_positive_rate",
    "fbeta_score",
    "hamming_loss",
    "hinge_loss",
    "informedness_score",
    "jaccard_score",
    "log_loss",
    "markedness_score",
    "matthews_corrcoef",
    "max_error",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_gamma_deviance",
    "mean_pinball_loss",
    "mean_poisson_deviance",
    "mean_squared_error",
    "mean_squared_log_error",
    "mean_tweedie_deviance",
    "median_absolute_error",
    "metric_at_thresholds",
    "multilabel_confusion_matrix",
    "npv_score",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "r2_score",
    "recall_score",
    "residual_sum_of_squares",
    "roc_auc_score",
    "roc_curve",
    "root_mean_squared_error",
    "root_mean_squared_log_error",
    "specificity_score",
    "top_k_accuracy_score",
    "zero_one_loss",
]
