"""The page, from the answer down to the search's diagnostics."""

import numpy as np
import pandas as pd

from heartjax.data.words import counted
from heartjax.digits import number
from heartjax.report.page import Item, Page, Passage, Section, Table
from heartjax.report.sections import chart, data_section, front_table, name_list
from heartjax.report.selection import performance
from heartjax.report.selection.findings import Findings
from heartjax.report.selection.methods import methods

_PLACES = 3
_OFTEN = 0.5  # of the outer folds
_SEARCHED = "The best subset found by a search of each size"


def select_page(findings: Findings) -> Page:
    sections = [
        _feature_section(findings),
        _model_section(findings),
        performance.performance_section(findings),
        performance.group_section(findings),
        performance.second_file_section(findings),
        _size_section(findings),
        data_section(findings.data, []),
        Section("Methods", [Passage("Methods, to paste into a paper.", methods(findings))]),
        _search_section(findings),
    ]
    title = f"Which columns of {findings.data.name} matter"
    shown = [each for each in sections if each]
    return Page(title, _answer(findings), shown, findings.saved, findings.warnings)


def _answer(findings: Findings) -> list[str]:
    selector, found = findings.selector, findings.assessment
    count = f"{len(selector.selected_):,} of {counted(len(found.feature_names), 'feature')}"
    chosen = f"Selected {count} for {selector.family_}: {name_list(selector.selected_)}."
    if not found.beats_chance and np.isfinite(found.chance):
        chosen = f"Not shown to be better than chance. {chosen}"
    answer = [chosen]
    if (positive := findings.positive_class) is not None:
        events = findings.outer.rows.truth == 1
        answer.append(
            f"The positive class is {findings.data.y.name} = {positive!r} ({events.sum():,} of "
            f"{counted(len(events), 'row')}). Risks are for that class."
        )
    answer += [*found.sentences(), *selector.notes_]
    if test_file := findings.test_file:
        answer += [each for each in test_file.sentences if each not in test_file.cautions]
    return answer


def _feature_section(findings: Findings) -> Section:
    found, directions = findings.assessment, findings.directions
    chosen = pd.Series(found.masks.sum(axis=0), found.feature_names)
    frame = directions[["direction"]].copy()
    caption = "Selected features: their direction, and how many outer folds chose them."
    if directions["from_prediction"].notna().any():
        what, places = ("risk", 2) if findings.classes else ("prediction", _PLACES)
        known = directions.dropna()
        frame["values"] = known["from_value"] + " to " + known["to_value"]
        ends = known[["from_prediction", "to_prediction"]].map(number, places=places)
        frame[f"mean {what}"] = ends["from_prediction"] + " to " + ends["to_prediction"]
        caption += f" The mean {what} is at those two values, with the other features unchanged."
    counts = chosen[directions.index]
    frame["chosen in"] = [f"{count} of {len(found.masks)} folds" for count in counts]
    frame = frame.iloc[np.argsort(-counts.to_numpy(), kind="stable")]
    items: list[Item] = [Table(caption, frame, in_terminal=True)]
    others = chosen.drop(directions.index).sort_values(ascending=False, kind="stable")
    if often := others.index[others >= _OFTEN * len(found.masks)].tolist():
        items.append(f"Not selected, but chosen in half the folds or more: {name_list(often)}.")
    items.append(
        "A direction holds beside the other selected features, and shows no cause. Stability over "
        f"the outer folds: {found.stability:.2f} (1 when all choose the same subset, near 0 when "
        "they choose by chance)."
    )
    return Section("The features", items)


def _model_section(findings: Findings) -> Section:
    family, equation = findings.selector.family_, findings.equation
    if equation is None:
        items: list[Item] = [f"The final model is {family}. No equation is written for it."]
    else:
        items = [
            Passage(f"Equation of the final model, {family}.", equation.text),
            _coefficient_table(equation.table, findings.classes),
        ]
    return Section("The model", [*items, *findings.saved])


def _coefficient_table(terms: pd.DataFrame, classes: list[str]) -> Table:
    caption = "Coefficients, in the columns' own units."
    if len(classes) == 2:
        terms = terms.drop(columns=["class", "against"])
        caption = f"Coefficients and odds ratios of {classes[1]!r}, in the columns' own units."
    return Table(caption, terms.rename(columns=lambda name: name.replace("_", " ")))


def _size_section(findings: Findings) -> Section:
    found = findings.assessment
    intro = (
        f"The smallest size that does as well as the best is {found.smallest_size}: on untouched "
        "rows, their gap is within its standard error. The final model has "
        f"{counted(len(findings.selector.selected_), 'feature')}. A size that is picked from this "
        "curve has seen these rows, so its score here is a little optimistic."
    )
    if found.smallest_size < len(findings.selector.selected_):
        intro += f" To get the smaller model, set max_features={found.smallest_size}."
    caption = "Score by size, averaged over the outer folds. Bars are one standard error."
    items: list[Item] = [
        intro,
        chart(caption, "score_by_size", found),
        chart("How often the outer folds chose each feature.", "selection_frequency", found),
    ]
    return Section("How many features", items)


def _search_section(findings: Findings) -> Section:
    selector, found = findings.selector, findings.assessment
    final = selector.result_
    items: list[Item] = [
        "The scores in this section chose the model, so they are optimistic. Do not report them. "
        f"In the outer folds they averaged {number(found.search_scores.mean(), _PLACES)}, against "
        f"{number(found.estimate, _PLACES)} on untouched rows.",
        *found.notes,
    ]
    if (candidates := selector.candidates_) is not None:
        caption = "Candidates by family and size, scored in the inner folds (optimistic)."
        items.append(chart(caption, "candidates", candidates, found.metric))
        items.append(_candidate_table(candidates, found.metric))
    else:
        items.append(front_table(final.front, _SEARCHED))
        # A search that stopped after one iteration has no curve, but no certificate either.
        if final.hit_rate == 1 and not np.ptp(final.spent):
            items.append("Every subset was scored: this is the optimum.")
        else:
            items.append(chart("Convergence of the final search.", "convergence", final))
    return Section("Search diagnostics", items)


def _candidate_table(candidates: pd.DataFrame, metric: str) -> Table:
    scores = candidates.pivot_table("score", "n_selected", "family", sort=False).sort_index()
    chosen = candidates[candidates["chosen"]].iloc[0]
    caption = (
        f"Candidates' {metric} in the inner folds (optimistic). Chosen: {chosen['family']}, with "
        f"{counted(chosen['n_selected'], 'feature')}."
    )
    return Table(caption, scores.rename_axis(index="features", columns=None), _PLACES)
