"""Fitting and simulating as a user meets them: data, results, pickles and the command line."""

import json
import math
import pickle
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from frequencies import partition, rising, seating_chance
from scipy import sparse

import dirderive as dd
from dirderive.cli import main

SETTINGS = {"K": 2, "alpha": 0.5, "beta": 0.1}
WORDS = [[1, 1, 3], [2, 3], [], [4]]


def topics(words=WORDS, data=None, **options):
    return dd.fit("lda", SETTINGS | {"w": words} | (data or {}), **{"sweeps": 5, **options})


def test_data_in_every_form_gives_one_run():
    expected = topics().state
    assert (expected["D"], expected["N"], expected["V"], expected["w"]) == (4, [3, 2, 0, 1], 4, WORDS)
    matrix = sparse.csr_matrix([[2, 0, 1, 0], [0, 1, 1, 0], [0, 0, 0, 0], [0, 0, 0, 1]])
    for words in (matrix, matrix.tocoo(), pd.Series(WORDS), [np.array(row, float) for row in WORDS]):
        assert topics(words).state == expected
    strings = [["abcd"[word - 1] for word in row] for row in WORDS]
    assert topics(strings).state == expected | {"w": strings}
    from_zero = topics([[word - 1 for word in row] for row in WORDS], first_label=0).state
    assert from_zero["z"] == [[label - 1 for label in row] for row in expected["z"]]
    assert topics(sweeps=20, seed=1).trace["log_joint"].tolist() != topics(sweeps=20).trace["log_joint"].tolist()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"w": [[1, 0]]}, r"w\[1, 2\] = 0 is out of range.*first_label=0"),
        ({"V": 3}, r"w\[4, 1\] = 4 is out of range"),
        ({"N": [3, 3, 0, 1]}, r"w\[2\] has 2 entries"),
        ({"w": [[1, math.nan]]}, r"w\[1, 2\] is nan"),
        ({"w": [[1, 1.5]], "V": 2}, "whole number"),
        ({"beta": -1}, "beta > 0"),
        ({"alpha": [1, 2, 3]}, "alpha has 3 entries"),
        ({"W": 1}, "did you mean 'w'"),
        ({"K": 10**5, "V": 10**7}, "GiB"),
    ],
)
def test_bad_data_is_refused(data, cause):
    with pytest.raises(dd.InputError, match=cause):
        topics(data=data).log_joint()


def test_the_mean_the_start_and_the_joint():
    fit = topics(sweeps=0, start={"z": [[1, 1, 2], [2, 2], [], [1]]})
    assert fit.mean("theta")[0] == pytest.approx([2.5 / 4, 1.5 / 4])
    assert fit.mean("phi")[1] == pytest.approx(np.array([0.1, 1.1, 2.1, 0.1]) / 3.4)
    of_labels = rising(0.5, 2) * 0.5 / 6 * rising(0.5, 2) / 2 * 0.5
    assert fit.log_joint() == pytest.approx(math.log(of_labels * (rising(0.1, 2) * 0.1 / rising(0.4, 3)) ** 2))


def test_a_held_out_number():
    fit = dd.fit("gamma-poisson", {"a": 2, "b": 1, "x": [4, None, 1]}, sweeps=3)
    assert fit.held_out({"x": [4, 2, 1]}) == pytest.approx(math.log(rising(7, 2) / 2 * 0.75**7 / 16))


def test_a_pickle_goes_on_in_another_process(tmp_path):
    (path := tmp_path / "fit.pickle").write_bytes(pickle.dumps(topics()))
    code = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).sweep(7).state['z'])"
    printed = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True, check=True).stdout
    assert json.loads(printed) == topics(sweeps=12).state["z"]


def test_an_interrupt_waits_for_the_end_of_the_sweep(monkeypatch):
    expected, fit = topics(sweeps=6).state, topics()
    sweep = fit._module.sweep
    monkeypatch.setattr(fit._module, "sweep", lambda *state: signal.raise_signal(signal.SIGINT) or sweep(*state))
    with pytest.raises(KeyboardInterrupt):
        fit.sweep(10)
    assert (fit.sweeps, fit.state) == (6, expected)


def test_names_and_comments_stay_text():
    model = '''# """; raise SystemExit
    np ~ Dirichlet(lambda, range)  # """ \\
    s[seed] ~ Categorical(np) for seed in 1..math'''
    fit = dd.fit(model, {"lambda": 1, "range": 3, "math": 4}, sweeps=2)
    assert "import dirderive" not in fit.source and "from dirderive" not in fit.source
    assert fit._module.run({"lambda": 1, "range": 3, "math": 4}, sweeps=2) == fit.state


def test_simulated_moments():
    model = "r ~ Gamma(a, b)\nn[i] ~ Poisson(r) for i in 1..N\nx[i] ~ Normal(2*r, var=4) for i in 1..N"
    state = dd.simulate(model, {"a": 30, "b": 10, "N": 20_000})
    assert 1.5 < state["r"] < 5
    assert (np.mean(state["n"]), np.mean(state["x"]), np.var(state["x"])) == pytest.approx(
        (state["r"], 2 * state["r"], 4), rel=0.04
    )


def test_simulated_partitions():
    draws = [dd.simulate("z[i] ~ CRP(1, 0.5) for i in 1..3", {}, seed=seed)["z"] for seed in range(400)]
    for labels, sizes in (((1, 1, 1), [3]), ((1, 2, 1), [2, 1]), ((1, 2, 3), [1, 1, 1])):
        assert [*map(partition, draws)].count(labels) / 400 == pytest.approx(seating_chance(sizes, 1, 0.5), abs=0.07)


def test_the_commands(tmp_path, capsys):
    data, output = tmp_path / "data.json", tmp_path / "state.json"
    data.write_text(json.dumps(SETTINGS | {"w": WORDS}), encoding="utf-8-sig")
    assert main(["fit", "lda", str(data), "--sweeps", "5", "-o", str(output)]) == 0
    saved = json.loads(output.read_text())
    assert (saved["version"], saved["state"], len(saved["trace"]["log_joint"])) == (1, topics().state, 5)
    data.write_text('{"w": [[1, 9]], "V": 2,\n "K": }')
    assert main(["fit", "lda", str(data), "-o", str(output)]) == 2
    assert "line 2" in capsys.readouterr().err and json.loads(output.read_text()) == saved
    assert main(["code", "lda"]) == 0
    assert capsys.readouterr().out == topics().source
    np.savez(tmp_path / "sizes.npz", a=2, b=1, N=3)
    assert main(["simulate", "gamma-poisson", str(tmp_path / "sizes.npz"), "--seed", "4"]) == 0
    assert json.loads(capsys.readouterr().out)["state"] == dd.simulate(
        "gamma-poisson", {"a": 2, "b": 1, "N": 3}, seed=4
    )


def test_a_held_out_count_under_a_process():
    """It joins the one other count with the chance 1/2, and else has a rate of its own."""
    model = "z[i] ~ CRP(1) for i in 1..N\nr[k] ~ Gamma(1, 1) for k in 1..oo\nx[i] ~ Poisson(r[z[i]]) for i in 1..N"
    assert dd.fit(model, {"x": [0, None]}, sweeps=0).held_out({"x": [0, 0]}) == pytest.approx(math.log(1 / 3 + 1 / 4))


def test_unknown_rows_do_not_excuse_the_others():
    with pytest.raises(dd.InputError, match=r"x\[1, 1\] = 40"):
        dd.fit("p ~ Dirichlet(1, V)\nx[i] ~ Multinomial(n[i], p) for i in 1..N", {"n": [4, 5], "x": [[40, 1], None]})
    state = dd.fit(
        "r ~ Gamma(1, 1)\nx[i] ~ Pareto(c[i], r) for i in 1..N", {"c": [2, 10], "x": [3, None]}, sweeps=0
    ).state
    assert state["x"][1] >= 10


def test_a_first_state_is_found_along_a_chain():
    chain = "z[1] ~ Uniform(1..3)\nz[t] ~ Categorical(A[z[t-1], 1..3]) for t in 2..T"
    z = dd.fit(chain, {"A": [[0, 1, 0], [0, 0, 1], [1, 0, 0]], "T": 40}, sweeps=0).state["z"]
    assert z[1:] == [label % 3 + 1 for label in z[:-1]]
    alive = """z[t] ~ Bernoulli(0.5) if t == 1 or z[t-1] == 1 else 0 for t in 1..T
    y[t] ~ Bernoulli(0.5) if z[t] else 0 for t in 1..T"""
    assert dd.fit(alive, {"y": [0] * 30 + [1]}, sweeps=0).state["z"] == [1] * 31


def test_pandas_na_is_unknown():
    assert (
        dd.fit("gamma-poisson", {"a": 2, "b": 1, "x": pd.Series([4, None, 1], dtype="Int64")}, sweeps=0).state["x"][0]
        == 4
    )
