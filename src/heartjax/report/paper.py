"""The tables of a paper that compares optimizers over datasets."""

import statistics

import numpy as np
import pandas as pd

from heartjax.digits import PLACES, as_text
from heartjax.engine.sweep import Sweep
from heartjax.evaluation.contest import higher_wins, mean, named_runs
from heartjax.evaluation.statistics import ALPHA, Comparison
from heartjax.evaluation.verdict import by_chance, measure_words, names_of_tests
from heartjax.report.lineup import compared
from heartjax.report.table import Printed, Table

_STEMS = {"n_selected": "size", "seconds": "time"}
_WITH_WINS = ("fitness", "test_score", "n_selected")
_MARKS = {"win": "+", "tie": "=", "loss": "-"}
_PLAIN_FROM, _PLAIN_BELOW = 1e-3, 1e5  # a row with a mean outside gets scientific notation
_TWO_PLACES_FROM = 100
_REMARKS = {
    "regret": "It is the fitness less the known optimum.",
    "seconds": (
        "It is a repeat's share of a batched search, in seconds, apart from compilation. Subsets "
        "already scored are not fitted again. Repeats of a batch share one time, so they get no "
        "marks."
    ),
    "hypervolume": "It is the share of the square of loss and size that a run's front dominates.",
}


def paper_tables(results: Sweep | pd.DataFrame, control: str | None = None) -> list[Table]:
    """Return a paper's tables, each with a `name` and a `caption`, for `save_table`.

    They are the mean ranks, and datasets by optimizers for each measure that the runs have, as
    mean ± std with the best in bold. A `control` adds its wins, ties and losses, with p-values.

    Args:
        results: A sweep, or its `to_frame()`.
        control: As in `compare`.
    """
    runs = named_runs(results)
    comparisons = {measure: compared(runs, measure, control) for measure in _measures(runs)}
    tested = {measure: each for measure, each in comparisons.items() if each is not None}
    tables = [_ranks_table(tested)] if tested else []
    for measure, tests in comparisons.items():
        remark = _metric_remark(results) if measure == "test_score" else _REMARKS.get(measure, "")
        tables.append(_means_table(runs, measure, tests, remark))
        if tests is not None and len(tests.tally) and measure in _WITH_WINS:
            tables += [_wins_table(measure, tests), _p_values_table(measure, tests)]
    return tables


def _measures(runs: pd.DataFrame) -> list[str]:
    known = runs.select_dtypes("number").dropna(axis=1, how="all")
    if {"regret", "fitness"} <= set(known) and known["regret"].equals(known["fitness"]):
        known = known.drop(columns="regret")
    held_out = [name for name in known if str(name).startswith("test_")]
    wanted = ["fitness", "regret", "test_score", *held_out, "n_selected", "seconds", "hypervolume"]
    return [name for name in dict.fromkeys(wanted) if name in known]


def _metric_remark(results: Sweep | pd.DataFrame) -> str:
    scored = results.results if isinstance(results, Sweep) else []
    metrics = {each.dataset: each.metric for each in scored if each.test_scores is not None}
    if not metrics:
        return ""
    usual = statistics.mode(metrics.values())
    others = ", ".join(
        f"{metric} for {name}" for name, metric in metrics.items() if metric != usual
    )
    return f"It is {usual}{f' ({others})' * bool(others)}, on rows that the search never saw."


def _means_table(runs: pd.DataFrame, measure: str, tests: Comparison | None, remark: str) -> Table:
    known = runs.dropna(subset=measure)
    names = [name for name in runs["contender"].unique() if name in set(known["contender"])]
    cells = known.groupby(["dataset", "contender"], sort=False, observed=True)[measure]
    means, stds = (
        cells.agg(each).unstack().reindex(known["dataset"].unique(), columns=names)
        for each in (lambda values: mean(values.to_numpy(float)), _std)
    )
    rows = [_row_texts(means.loc[name], stds.loc[name], measure) for name in means.index]
    texts = pd.DataFrame([row for row, _ in rows], means.index, names)
    columns = {"mean": means, "std": stds}
    footer = {}
    fewest, most = cells.size().agg(["min", "max"])
    repeats = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    caption = [
        f"{_title(measure)}: mean ± std over {repeats} repeat{'s' * int(most > 1)}.",
        remark,
        f"{'Higher' if higher_wins(measure) else 'Lower'} wins, and the best mean is bold.",
    ]
    if tests is not None and len(tests.tally) and measure != "seconds":
        outcomes = _by_rival(tests, "outcome").reindex(means.index)
        for rival, own in outcomes.items():
            texts[rival] += [f" {_MARKS[each]}" if each in _MARKS else "" for each in own]
        columns["outcome"] = outcomes
        footer["W/T/L"] = tests.tally.astype(str).agg("/".join, axis=1)
        caption += [
            f"{_control(tests)} is significantly better (+) or worse (-) than the rival, or no "
            f"difference is shown (=); W/T/L counts these. {_repeat_tests(tests)}",
            by_chance(tests.by_dataset["dataset"].nunique()),
        ]
    if tests is not None and len(means) > 1:
        footer["Mean rank"] = tests.ranks.map("{:.2f}".format)
    plain = {
        f"{name} {part}": frame[name]
        for name in names
        for part, frame in columns.items()
        if name in frame
    }
    layout = _layout("Dataset", texts, np.array([bold for _, bold in rows]), footer)
    frame = pd.DataFrame(plain).rename_axis("dataset")
    return Table(_joined(caption), frame, name=_stem(measure), layout=layout)


def _std(values: pd.Series) -> float:
    if len(values) < 2 or not np.isfinite(values).all():
        return np.nan
    # Squares of values below 1e-162 would vanish, and equal values must have no spread at all.
    gaps = values.to_numpy(float) - values.iloc[0]
    scale = np.abs(gaps).max()
    return float(scale * np.std(gaps / scale, ddof=1)) if scale else 0.0


def _row_texts(means: pd.Series, stds: pd.Series, measure: str) -> tuple[list[str], np.ndarray]:
    """Write one dataset's cells in one notation, and find the best as printed."""
    sizes = means.abs()[np.isfinite(means) & (means != 0)]
    if sizes.min() < _PLAIN_FROM or sizes.max() >= _PLAIN_BELOW:
        style = "z.2e"
    else:
        style = f"z.{2 if measure == 'n_selected' or sizes.min() >= _TWO_PLACES_FROM else PLACES}f"
    if measure == "seconds" and not stds.any():  # a batch's repeats have one time
        stds = stds * np.nan
    texts = [
        " ± ".join(format(value, style) for value in cell if not np.isnan(value))
        for cell in zip(means, stds, strict=True)
    ]
    shown = means.map(lambda value: float(format(value, style)))
    return texts, (shown == (shown.max() if higher_wins(measure) else shown.min())).to_numpy()


def _ranks_table(comparisons: dict[str, Comparison]) -> Table:
    ranks = pd.concat({measure: each.ranks for measure, each in comparisons.items()}, axis=1)
    texts = ranks.map(lambda rank: "" if np.isnan(rank) else f"{rank:.2f}")
    best = ranks.round(2) == ranks.round(2).min()
    p_values = pd.Series({measure: each.friedman_p for measure, each in comparisons.items()})
    caption, footer = ["Mean rank over the datasets, by each measure. The best is bold."], {}
    if p_values.notna().any():
        footer["Friedman's p"] = p_values.map(_p_text)
        ranks = pd.concat([ranks, p_values.to_frame("Friedman's p").T])
        if len(comparisons) > 1:
            caption.append("Each p-value stands alone, with no correction for the other measures.")
    layout = _layout("Optimizer", texts, best.to_numpy(), footer)
    layout.cells.columns = pd.Index(["Optimizer", *map(_heading, comparisons)])
    return Table(_joined(caption), ranks.rename_axis("optimizer"), name="ranks", layout=layout)


def _wins_table(measure: str, tests: Comparison) -> Table:
    overall = tests.pairs.set_index("second").rename_axis("rival")
    frame = tests.tally.join(overall[["p_value", "p_holm", "outcome"]])
    texts = as_text(tests.tally).rename(columns=str.capitalize)
    texts["p"], texts["p after Holm"] = frame["p_value"].map(_p_text), frame["p_holm"].map(_p_text)
    texts["Outcome"] = frame["outcome"]
    caption = (
        f"{_title(measure)}: the datasets on which {_control(tests)} wins, ties and loses against "
        f"each rival, and then one overall test of that pair. {tests.method}"
    )
    layout = _layout("Rival", texts, np.zeros(texts.shape, bool), {})
    return Table(caption, frame, name=f"wins_{_stem(measure)}", layout=layout)


def _p_values_table(measure: str, tests: Comparison) -> Table:
    p_values = _by_rival(tests, "p_holm")
    caption = (
        f"{_title(measure)}: p-values of {_control(tests)} against each rival, bold below "
        f"{ALPHA}. {_repeat_tests(tests)}"
    )
    layout = _layout("Dataset", p_values.map(_p_text), (p_values < ALPHA).to_numpy(), {})
    return Table(caption, p_values, name=f"p_values_{_stem(measure)}", layout=layout)


def _layout(corner: str, texts: pd.DataFrame, bold: np.ndarray, footer: dict) -> Printed:
    """Label the rows, and put the footer's rows below them."""
    rows = [[str(label), *row] for label, row in zip(texts.index, texts.to_numpy(), strict=True)]
    rows += [[label, *(own.get(name, "") for name in texts)] for label, own in footer.items()]
    cells = pd.DataFrame(rows, columns=[corner, *texts.columns], dtype=object)
    numeric = [False] + [True] * texts.shape[1]
    return Printed(cells, numeric, np.pad(bold, [(0, len(footer)), (1, 0)]), len(footer))


def _by_rival(tests: Comparison, column: str) -> pd.DataFrame:
    rows = tests.by_dataset
    wide = rows.pivot(index="dataset", columns="rival", values=column)
    return wide.reindex(rows["dataset"].unique(), columns=tests.tally.index)


def _control(tests: Comparison) -> str:
    names = tests.pairs["first"].unique()
    return names[0] if len(names) == 1 else f"the rival's match among {', '.join(names)}"


def _repeat_tests(tests: Comparison) -> str:
    names = names_of_tests(tests.by_dataset, over_repeats=True)
    return f"{names} over the repeats, at {ALPHA:.0%} after Holm's correction on each dataset."


def _p_text(p_value: float) -> str:
    if np.isnan(p_value):
        return ""
    return f"{p_value:.2e}" if p_value < _PLAIN_FROM else f"{p_value:.{PLACES}f}"


def _title(measure: str) -> str:
    return _capitalised(measure_words(measure))


def _capitalised(words: str) -> str:
    return words[0].upper() + words[1:]


def _heading(measure: str) -> str:
    """The held-out score's neighbours go by their short names."""
    short = measure != "test_score"
    return _capitalised(measure_words(measure).removeprefix("held-out " * short))


def _stem(measure: str) -> str:
    return _STEMS.get(measure, measure)


def _joined(sentences: list[str]) -> str:
    return " ".join(filter(None, sentences))
