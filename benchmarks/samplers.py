"""The generated samplers beside hand-written ones, on one thread: samplers.py [PART…].

A part is topics, biterms, gaussians, others, start or scale. MODELS may name the built-ins for `others`.
It needs tomotopy, bitermplus and lda. Both sides are burnt in first, and then timed in turn; each keeps its best time.
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings

os.environ["OMP_NUM_THREADS"] = "1"

import handwritten
import numpy as np

import dirderive as dd

warnings.simplefilter("ignore")


def race(*runs, rounds=5):
    best = [np.inf] * len(runs)
    for _ in range(rounds):
        for place, run in enumerate(runs):
            began = time.perf_counter()
            run()
            best[place] = min(best[place], time.perf_counter() - began)
    return best


def report(name, ours, theirs, entries, note=""):
    print(
        f"{name:42}{ours / entries * 1e9:9.0f} ns{theirs / entries * 1e9:9.0f} ns{theirs / ours:7.1f}x  {note}",
        flush=True,
    )


def reuters():
    from lda.datasets import load_reuters

    return [np.repeat(np.arange(1, len(row) + 1), row) for row in load_reuters()]


def drawn_corpus(documents=5000):
    """Documents of 200 words from 50 topics."""
    sizes = {"D": documents, "N": [200] * documents, "K": 50, "V": 10_000, "alpha": 0.1, "beta": 0.01}
    return list(np.array(dd.simulate("lda", sizes)["w"], np.int32))


def zipf_corpus():
    """The same, but all topics share the frequent words, which leaves the labels far less certain."""
    rng, shares = np.random.default_rng(0), 1 / np.arange(1, 10_001)
    phi = rng.dirichlet(1000 * shares / shares.sum() + 1e-3, 50)
    sizes = {"D": 5000, "N": [200] * 5000, "alpha": 0.1, "beta": 0.01, "K": 50, "phi": phi}
    return list(np.array(dd.simulate("lda", sizes)["w"], np.int32))


def topics():
    import tomotopy

    for corpus, documents in (("Reuters", reuters()), ("drawn", drawn_corpus()), ("Zipf", zipf_corpus())):
        words = np.unique(np.concatenate(documents), return_inverse=True)[1] + 1
        documents = np.split(words, np.cumsum([*map(len, documents)])[:-1])
        for size in (20, 100, 1000):
            theirs = tomotopy.LDAModel(k=size, alpha=0.1, eta=0.01, seed=1)
            theirs.optim_interval = 0
            for document in documents:
                theirs.add_doc(list(map(str, document)))
            burn_in, count = (200, 10) if corpus == "Reuters" else (100, 2)
            theirs.train(burn_in, workers=1)
            ours = dd.fit("lda", {"w": documents, "K": size, "alpha": 0.1, "beta": 0.01}, sweeps=burn_in)
            times = race(lambda: ours.sweep(count), lambda: theirs.train(count, workers=1))  # noqa: B023
            joints = f"log joint a word {ours.log_joint() / len(words):.2f} and {theirs.ll_per_word:.2f}"
            report(f"LDA, {corpus}, K = {size}", *times, count * len(words), joints)


def biterms():
    import bitermplus

    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}x" for word in rng.choice(document, 8)) for document in reuters() for _ in range(10)]
    matrix, vocabulary, _ = bitermplus.get_words_freqs(texts)
    pairs = bitermplus.get_biterms(bitermplus.get_vectorized_docs(texts, vocabulary))
    flat = np.concatenate([np.array(own) for own in pairs])
    for size in (20, 100):
        data = {"u": flat[:, 0], "w": flat[:, 1], "K": size, "alpha": 0.5, "beta": 0.01}
        ours = dd.fit("biterm", data, sweeps=30, first_label=0)

        def theirs(count, size=size):
            bitermplus.BTM(matrix, vocabulary, T=size, alpha=0.5, beta=0.01, seed=1).fit(pairs, count, verbose=False)

        # It cannot go on from a state, so the time of a shorter run is subtracted.
        own, longer, shorter = race(lambda: ours.sweep(20), lambda: theirs(50), lambda: theirs(30), rounds=3)  # noqa: B023
        report(f"biterms, K = {size}", own, longer - shorter, 20 * len(flat))


def gaussians():
    rng, count = np.random.default_rng(0), 20_000
    for clusters, spread in ((5, 3), (20, 3), (10, 1.2)):
        labels = rng.integers(clusters, size=count)
        x = spread * rng.normal(size=(clusters, 10))[labels] + rng.normal(size=(count, 10))
        data = {"x": x, "alpha": 1, "nu": 12, "kappa": 0.1, "m": 0, "Psi": np.eye(10)}
        ours = dd.fit("dp-mv-gaussian-mixture", data, sweeps=30, start={"z": labels + 1})
        state = np.array(ours.state["z"]) - 1
        times = race(lambda: ours.sweep(3), lambda: handwritten.gaussians(x, state, 1.0, 12.0, 0.1, 3))  # noqa: B023
        report(
            f"DP Gaussians, D = 10, {clusters} clusters",
            *times,
            3 * count,
            f"{ours.trace['clusters'][-1]} and {len(set(state))} found",
        )


def others():
    """Each built-in beside the kernel `plain`, which takes an entry out, weighs each label and puts it back."""
    from dirderive.api import load_model
    from dirderive.files import built_ins

    for name in os.environ.get("MODELS", "").split() or built_ins():
        model = load_model(name)
        data = handwritten.sizes_for(name, model)
        whole = dd.simulate(name, data)
        observed = {array: whole[array] for array in model.observed if len(model.arrays) > 1}
        fits = [dd.fit(name, data | observed, sweeps=20, kernel=kernel) for kernel in (None, "plain")]
        latent = [array for array in model.arrays if array not in (*data, *observed)]
        report(name, *race(*(lambda fit=fit: fit.sweep(2) for fit in fits)), 2 * handwritten.entries(whole[latent[0]]))


def start():
    fit = "import dirderive as dd; dd.fit('lda', dict(w=[[1, 2], [3]], K=2, alpha=1, beta=1), sweeps=1)"

    def run(code, folder=""):
        subprocess.run([sys.executable, "-c", code], env={**os.environ, "XDG_CACHE_HOME": folder}, check=True)

    with tempfile.TemporaryDirectory() as folder:
        runs = (lambda: run("import sympy"), lambda: run(fit, tempfile.mkdtemp(dir=folder)), lambda: run(fit, folder))
        sympy, cold, warm = race(*runs, rounds=3)
    print(f"first sweep of LDA, in imports of SymPy: {cold / sympy:.1f} cold, {warm / sympy:.1f} with the cache")


def scale():
    for documents in (drawn_corpus(), drawn_corpus() * 10):
        data, words = {"w": documents, "K": 20, "alpha": 0.1, "beta": 0.01}, 200 * len(documents)
        dd.fit("lda", data | {"w": documents[:50]}, sweeps=1)
        tracemalloc.start()
        dd.fit("lda", data, sweeps=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        first, more = race(*(lambda n=n, data=data: dd.fit("lda", data, sweeps=n) for n in (1, 11)), rounds=1)
        print(f"{words:,} words: start {first:.2f} s, sweep {(more - first) / 10:.3f} s, {peak / words:.1f} bytes each")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("topics", "biterms", "gaussians", "others", "start", "scale"):
        globals()[part]()
