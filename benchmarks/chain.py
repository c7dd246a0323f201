"""An hour of launches at ten times a real day's rate, with PumpPortal at 22%, socket drops, 429s and SIGKILLs.

    python -m benchmarks.chain

The hour is played faster than life. Then the time from frame to stored token is taken at the hour's own rate.
It fails unless the store ends with every pump.fun launch, and whatever it ever lacked lay in a gap.
"""

import argparse
import asyncio
import json
import sys
import tempfile
from pathlib import Path

from tests.support.chain_simulation import Simulation, wrongly_stored


async def measure(folder, seconds, speed):
    async with Simulation(folder) as simulation:
        await simulation.play(seconds, speed, kills=4, drops=8)
        launches = await simulation.settle(900)
        waits = await simulation.latencies(400)
        tokens, lacking, lost = await simulation.compare(launches)
        return {
            "launches": len(launches),
            "pump_launches_absent_or_misplaced": len(wrongly_stored(launches, tokens)),
            "false_launches": len(tokens.keys() - {each.mint for each in simulation.node.launches}),
            "lacking": len(lacking),
            "lacking_outside_gaps": len(lost) + sum(outside for _, outside in simulation.lacked_at_kills),
            "lacking_at_each_kill": [count for count, _ in simulation.lacked_at_kills],
            "calls": {str(name): count for name, count in simulation.node.calls.items()},
            "frame_to_stored_ms": {
                f"p{p}": round(1000 * waits[len(waits) * p // 100], 1) for p in (50, 95, 99)
            },
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=3600)
    parser.add_argument("--speed", type=float, default=6)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        found = asyncio.run(measure(Path(temporary), options.seconds, options.speed))
    print(json.dumps(found, indent=1))
    sys.exit(
        any(
            found[name]
            for name in ("pump_launches_absent_or_misplaced", "false_launches", "lacking_outside_gaps")
        )
    )
