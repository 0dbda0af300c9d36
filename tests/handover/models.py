"""Fit and save models without a search."""

import numpy as np
import pandas as pd

import heartjax as hj
from heartjax.fitness.predictor import Predictor
from heartjax.handover.form import Form
from heartjax.handover.model_file import model_bytes

NEEDED = ["age", "chol", "sex", "pain", "smokes"]


def clinic(rows=120, seed=0):
    """Numbers, categories and truths, with missing cells, and three kinds of label."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "patient_id": [f"{1000 * seed + row:05}" for row in range(rows)],
            "age": rng.integers(30, 80, rows),
            "chol": rng.normal(240, 40, rows).round(1),
            "sex": rng.choice(["Male", "Female"], rows, p=[0.7, 0.3]),
            "pain": rng.choice(["typical", "atypical", "silent"], rows, p=[0.6, 0.25, 0.15]),
            "smokes": rng.random(rows) < 0.3,
            "noise": rng.normal(size=rows).round(2),
        }
    )
    risk = (table["age"] - 55) / 10 + (table["pain"] == "typical") + rng.normal(size=rows)
    for name in ("chol", "sex", "pain"):
        table[name] = table[name].mask(rng.random(rows) < 0.1)
    return table.assign(
        score=risk.round(3),
        grade=np.array(["I", "II", "III"])[np.digitize(risk, [-0.5, 1.8])],
        Cath=np.where(risk > 0.5, "Cad", "Normal"),
    )


def fitted(estimator, source=None, target="Cath", needed=NEEDED, form=None, **roles):
    """Return a `SavedModel` and its data. `form` holds the format settings."""
    form = form or {}
    data = hj.load(clinic() if source is None else source, target=target, **roles, **form)
    predictor = Predictor(estimator).fit(data.X[needed], data.y)
    return hj.SavedModel(predictor, Form.of(data, needed, **form), 0.5, "accuracy"), data


def saved(model, folder):
    path = folder / "model.skops"
    path.write_bytes(model_bytes(model)[0])
    return path
