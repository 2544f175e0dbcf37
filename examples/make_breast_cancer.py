"""Make the file that ``fourfold example`` prints.

It holds two models' out-of-fold probabilities on the Breast Cancer Wisconsin (Diagnostic) data
of Wolberg, Mangasarian, Street and Street (1995), UCI Machine Learning Repository, CC BY 4.0,
as shipped with scikit-learn. Run this from the repository's root.
"""

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

data = load_breast_cancer()
malignant = data.target_names[data.target] == "malignant"
features = data.data[:, :10]  # The means of the ten measurements.
folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(features, malignant))
fold = np.zeros(len(features), int)
for number, (_, held_out) in enumerate(folds, 1):
    fold[held_out] = number


def out_of_fold(model):
    return cross_val_predict(model, features, malignant, cv=folds, method="predict_proba")[:, 1]


table = {
    "id": np.arange(1, len(features) + 1),
    "label": data.target_names[data.target],
    "p_malignant": out_of_fold(make_pipeline(StandardScaler(), LogisticRegression())),
    "naive_bayes": out_of_fold(GaussianNB()),
    "fold": fold,
    "radius": features[:, 0],
    "texture": features[:, 1],
    "perimeter": features[:, 2],
}
pl.DataFrame(table).write_csv("src/fourfold/examples/breast_cancer.csv")
