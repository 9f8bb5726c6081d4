"""Run the seeded property tests on many more seeds than the suite does: soak.py KIND SECONDS [FIRST_SEED]."""

import sys
import time
import traceback
from itertools import count
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import properties

kind, seconds, first = sys.argv[1], float(sys.argv[2]), int((*sys.argv, 1000)[3])
end, failures, slowest = time.monotonic() + seconds, 0, (0.0, first)
for seed in count(first):
    start = time.monotonic()
    if start > end:
        break
    try:
        getattr(properties, f"{kind}_property")(seed)
    except Exception:
        failures += 1
        print(f"seed {seed}:", "".join(traceback.format_exc().splitlines(keepends=True)[-6:])[-1500:], flush=True)
    slowest = max(slowest, (time.monotonic() - start, seed))
print(f"{kind}: {seed - first} seeds, {failures} failed; the slowest took {slowest[0]:.1f} s (seed {slowest[1]})")
sys.exit(failures > 0)
