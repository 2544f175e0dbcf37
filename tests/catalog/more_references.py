"""References for the losses, skill scores and weighted kappas, from scikit-learn."""

from sklearn import metrics as sk


def of_predictions(function, task="regression", settings=None, **options):
    return task, settings or {}, lambda y, p, s, w: function(y, p, sample_weight=w, **options)


def of_scores(function, task="binary"):
    return task, {}, lambda y, p, s, w: function(y, s, sample_weight=w)


REFERENCES = {
    "hamming_loss": of_predictions(sk.hamming_loss, "multiclass"),
    "adjusted_balanced_accuracy": of_predictions(
        sk.balanced_accuracy_score, "multiclass", adjusted=True
    ),
    "linear_kappa": of_predictions(sk.cohen_kappa_score, "multiclass", weights="linear"),
    "quadratic_kappa": of_predictions(sk.cohen_kappa_score, "multiclass", weights="quadratic"),
    "hinge_loss": of_scores(sk.hinge_loss),
    "d2_log_loss": of_scores(sk.d2_log_loss_score),
    "d2_brier": of_scores(sk.d2_brier_score, "multiclass"),
    "msle": of_predictions(sk.mean_squared_log_error),
    "rmsle": of_predictions(sk.root_mean_squared_log_error),
    "pinball_loss": of_predictions(sk.mean_pinball_loss, settings={"quantile": 0.8}, alpha=0.8),
    "poisson_deviance": of_predictions(sk.mean_poisson_deviance),
    "gamma_deviance": of_predictions(sk.mean_gamma_deviance),
    "tweedie_deviance": of_predictions(
        sk.mean_tweedie_deviance, settings={"power": 1.3}, power=1.3
    ),
    "d2_absolute_error": of_predictions(sk.d2_absolute_error_score),
    "d2_pinball": of_predictions(sk.d2_pinball_score, settings={"quantile": 0.8}, alpha=0.8),
    "d2_tweedie": of_predictions(sk.d2_tweedie_score, settings={"power": 1.7}, power=1.7),
}
