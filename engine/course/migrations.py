"""Makes a run of an earlier format mean what it meant then, so that it still verifies."""

from engine.labs.measured.fitting import Study
from engine.labs.measured.settings import MeasuredSettings
from engine.settings import Settings


def migrated(settings: Settings, file_format: int) -> Settings:
    if file_format < 2 and isinstance(settings, MeasuredSettings) and Study(settings).repeats:
        return settings.changed({"repeats_together": False})
    return settings
