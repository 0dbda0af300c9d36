"""`task=predict`: apply the model that `task=select` saved to a new file, with no search."""

from pathlib import Path

from heartjax.cli import configured
from heartjax.cli.configured import arguments, listed
from heartjax.cli.handing_over import PREDICTIONS, digest, predicted
from heartjax.cli.schemas import FormatSettings, PredictTaskSettings
from heartjax.cli.task import Outcome, Record, Task
from heartjax.data.sources import source_name
from heartjax.errors import InputError
from heartjax.evaluation.measures import measures
from heartjax.handover.model_file import load_model, model_digest, model_file
from heartjax.hints import Progress
from heartjax.report import sections
from heartjax.report.page import Page, Section, Table
from heartjax.report.selection.findings import Measured
from heartjax.report.selection.performance import file_items

_SHOWN_ROWS = 10
_UNCHECKED = (
    "Copies of training rows, and other rows of the same patients, cannot be detected here. Any "
    "such rows flatter these scores: task=select with data.test_path leaves them out."
)


class PredictTask(Task[PredictTaskSettings]):
    schema = PredictTaskSettings

    def __init__(self, settings: PredictTaskSettings, folder: Path):
        super().__init__(settings, folder)
        if settings.model_path is None or settings.data.path is None:
            raise InputError(
                "task=predict needs model_path, the output folder of a task=select, and data.path, "
                "the file to predict."
            )
        if settings.trust:
            configured.import_from_current_folder()
        self.file = model_file(str(settings.model_path))
        self.model = load_model(self.file, listed(settings.trust))
        self.source = str(settings.data.path)
        self.new = self.model.form.read(self.source, **arguments(settings.data, FormatSettings))
        self.data_hash = f"{digest(self.new)}+{model_digest(self.file)}"

    def introduction(self) -> list[str]:
        columns = sections.name_list(self.model.predictor.columns_)
        label = self.model.form.label.name
        return [f"The model in {self.file} predicts {label!r} from {columns}.", *self.new.notes]

    def run(self, progress: Progress) -> Outcome:
        model, name = self.model, source_name(self.source)
        threshold = model.threshold if self.settings.threshold is None else self.settings.threshold
        found = predicted(model, self.new, name, {}, self.settings.threshold)
        record: Record = {
            "task": self.settings.task,
            "dataset": name,
            "rows": len(found.predictions),
            "target": model.form.label.name,
            "selected": model.predictor.columns_,
            "metric": model.metric,
            "threshold": threshold if model.has_risks else None,
            "notes": self.new.notes,
            "warnings": found.cautions,
            "test_scores": found.scores,
            "test_measures": None,
        }
        answer = [each for each in found.sentences if each not in found.cautions]
        first = Table(f"The first rows of {PREDICTIONS}.", found.predictions.head(_SHOWN_ROWS), 3)
        parts = [Section("Predictions", [first]), Section("Model and data", self.introduction())]
        if found.untouched is not None:
            measured = measures(found.untouched, threshold)
            record |= {
                "test_measures": measured.to_dict(),
                "warnings": [*found.cautions, *measured.warnings],
            }
            answer = [*answer, _UNCHECKED]
            items = file_items(Measured(found.untouched, measured), name)
            parts.insert(0, Section("Performance", items))
        page = Page(f"Predictions for {name}", answer, parts, warnings=record["warnings"])
        return Outcome(page, record, {PREDICTIONS: found.predictions}, None)
