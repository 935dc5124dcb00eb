"""The yardstick of the scores. Students do not get this file, since it plans the best tour."""

from irlc.problems.delivery import BATTERY, DEPOT, SHIFT, SWAP, par_times


def tours(times, battery, begun=(), flown=0.0):
    """Every tour that fits the battery, with its flight time, by plain enumeration."""
    here = begun[-1] if begun else DEPOT
    if begun and flown + times[here][DEPOT] <= battery:
        yield begun, flown + times[here][DEPOT]
    for pad in range(1, len(times)):
        if pad not in begun and flown + times[here][pad] <= battery:
            yield from tours(times, battery, (*begun, pad), flown + times[here][pad])


def best_rate(fares, times, battery, swap):
    rates = (sum(fares[pad] for pad in tour) / (flight + swap) for tour, flight in tours(times, battery))
    return float(max(rates, default=0.0))


def insider_earnings(town):
    """A shift's earnings at the rate of the best tour, flown at par by someone who knows the mean fares."""
    return SHIFT * best_rate(town.fares.tolist(), par_times(town.pads).tolist(), BATTERY, SWAP)
