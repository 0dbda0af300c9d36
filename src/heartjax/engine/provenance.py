"""What decides a result besides the user's data, settings and code: the release and the device."""

from collections.abc import Mapping
from typing import Any

from heartjax import devices
from heartjax.layout import current_layout

# Raise it with any change that gives the same data and settings another score or subset.
SCORING_VERSION = 4
_UNRECORDED_SCORING = 1  # release 0.1.0

OTHER_RELEASE = "a release of heartjax that scores differently"


def current_provenance() -> dict[str, Any]:
    """Asking for the device starts JAX's back end."""
    layout = current_layout().name
    kind = devices.device_kind(devices.device_name())
    return {"scoring": SCORING_VERSION, "device": kind, "layout": layout}


def scored_differently(saved: Mapping[str, Any]) -> bool:
    return saved.get("scoring", _UNRECORDED_SCORING) != SCORING_VERSION


def other_provenance(saved: Mapping[str, Any], wanted: Mapping[str, Any]) -> str | None:
    """Say why a saved result cannot stand beside those of the provenance `wanted`, if it cannot."""
    if scored_differently(saved):
        return OTHER_RELEASE
    before, now = (devices.device_kind(each["device"]) for each in (saved, wanted))
    if before != now:
        return f"another kind of device ({before}, not {now})"
    if saved["layout"] != wanted["layout"]:
        return f"another layout ({saved['layout']}, not {wanted['layout']})"
    return None
