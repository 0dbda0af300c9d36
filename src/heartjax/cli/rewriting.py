"""Replace the outputs in a folder that has grown."""

from collections.abc import Sequence
from pathlib import Path

from heartjax.cli.outputs import Outputs
from heartjax.report.export import FIGURE_FORMATS, TABLE_FORMATS


def replace_outputs(folder: Path, outputs: Outputs, formats: Sequence[str]) -> list[str]:
    """Return the files written. Earlier exports are renewed or removed; the user's own stay."""
    earlier = Outputs.kept_in(folder)
    stems = earlier.page.by_stem() if earlier else {}
    kinds = (*TABLE_FORMATS, *FIGURE_FORMATS)
    exports = (folder / "export" / f"{stem}.{kind}" for stem in stems for kind in kinds)
    stale = [path for path in exports if path.exists()]
    for path in stale:
        path.unlink()
    outputs.keep(folder)
    return outputs.write(folder, sorted({*formats, *(path.suffix[1:] for path in stale)}))
