"""The jobs that are calls of `flowjit.run`."""

from functools import lru_cache

import calls
import everyday
import other_data
import rollfun
import series
from measure import Settings, Trials
from tables import Tables

tables_of = lru_cache(maxsize=1)(Tables)


def trials(job: str, settings: Settings) -> Trials:
    for module, share in ((everyday, 2), (other_data, 2), (rollfun, 1), (series, 2)):
        for make in module.JOBS:
            if make.__name__ == job:
                return calls.trials(make(tables_of(settings.rows // share)), settings)
    return {}
