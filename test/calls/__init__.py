"""One good call of every overload that the extension registers, as its name and its arguments."""

from calls import hexagons, keys, layouts, reports, upkeep

CALLS = [*keys.CALLS, *reports.CALLS, *layouts.CALLS, *hexagons.CALLS, *upkeep.CALLS]
