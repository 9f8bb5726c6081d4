"""Break each rule in turn, so that it doubles its result, and see that a test then fails."""

import ast
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import wraps
from pathlib import Path

import pytest

from dirderive.kernel import rule as kernel

ROOT = Path(__file__).parent.parent


def declared():
    """Every function under a @rule, those that strategies make for one model included."""
    nodes = (node for path in ROOT.glob("dirderive/**/*.py") for node in ast.walk(ast.parse(path.read_bytes())))
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
    return {f.name for f in functions if any(ast.unparse(d).startswith("rule(") for d in f.decorator_list)}


def run(broken, tests):
    """Whether a test failed, and the tests in which each rule fired."""
    fired, sound = {}, kernel.rule

    def watched(rewrite):
        @wraps(rewrite)
        def rewritten(term, context):
            if (result := rewrite(term, context)) is None or result == term:
                return result
            fired.setdefault(rewrite.__name__, {})[os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]] = None
            return 2 * result + (result == 0 * result) if rewrite.__name__ == broken else result

        return rewritten

    # No rule has been declared yet in this process.
    kernel.rule = lambda *args, **options: lambda rewrite: sound(*args, **options)(watched(rewrite))
    with open(os.devnull, "w") as quiet, redirect_stdout(quiet):
        return pytest.main(["-x", "-n0", "-p", "no:cacheprovider", *tests]) == pytest.ExitCode.TESTS_FAILED, fired


if __name__ == "__main__":
    os.chdir(ROOT)
    with ProcessPoolExecutor(max_tasks_per_child=1) as pool:
        failed, fired = pool.submit(run, None, []).result()
        assert not failed, "the tests fail with no rule broken"
        runs = {name: pool.submit(run, name, [test for test in tests if test][:40]) for name, tests in fired.items()}
        missed = sorted(name for name in declared() if name not in runs or not runs[name].result()[0])
    print(f"{len(declared())} rules; no test noticed the breaking of: {', '.join(missed) or 'none'}")
    sys.exit(bool(missed))
