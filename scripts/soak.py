"""Run the seeded property tests on many more seeds than the suite does: soak.py KIND SECONDS [FIRST_SEED].

KIND is formula, limit, model, families, structure, typo, switch, clash, declared, order, sampler or ascent.
A seed that takes over a minute counts as a hang.
"""

import signal
import sys
import time
import traceback
from itertools import count
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import properties


def soak(kind, seconds, first):
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("it hangs"))
    end, failures, slowest = time.monotonic() + seconds, 0, (0.0, first)
    for seed in count(first):
        start = time.monotonic()
        if start > end:
            break
        signal.alarm(60)
        try:
            getattr(properties, f"{kind}_property")(seed)
        except (Exception, SystemExit):
            failures += 1
            print(f"seed {seed}:", "".join(traceback.format_exc().splitlines(keepends=True)[-8:])[-1500:], flush=True)
        slowest = max(slowest, (time.monotonic() - start, seed))
    print(f"{kind}: {seed - first} seeds, {failures} failed; the slowest took {slowest[0]:.1f} s (seed {slowest[1]})")
    return failures


if __name__ == "__main__":
    sys.exit(soak(sys.argv[1], float(sys.argv[2]), int((*sys.argv, 1000)[3])) > 0)
