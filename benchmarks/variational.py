"""The generated variational fits beside scikit-learn's, on one thread: variational.py [PART…].

A part is topics, gaussians, memory or pages. It needs scikit-learn and lda. scikit-learn runs first, and our time is
that of a whole `dd.fit` with the fewest sweeps that reach its bound. Compiling is left out. SEED chooses the starts.
"""

import os
import subprocess
import sys
import time
import tracemalloc
import warnings

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from samplers import drawn_corpus, race, reuters, zipf_corpus
from scipy.sparse import csr_matrix
from sklearn.cluster import KMeans
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.mixture import BayesianGaussianMixture

import dirderive as dd

warnings.simplefilter("ignore")
SEED = int(os.environ.get("SEED", "0"))


def timed(run):
    began = time.perf_counter()
    return run(), time.perf_counter() - began


def compare(name, model, data, bound, seconds, slack=0.0, start=None):
    options = {"method": "variational", "seed": SEED, "start": start}
    fit = dd.fit(model, data, sweeps=0, **options)
    while fit.elbo() < bound - slack and fit.sweeps < 500:
        fit.sweep()
    if fit.elbo() < bound - slack:
        print(f"{name:46} not reached: {fit.elbo():.1f} against {bound:.1f}", flush=True)
        return False
    (ours,) = race(lambda: dd.fit(model, data, sweeps=fit.sweeps, **options), rounds=2)
    print(f"{name:46}{ours:8.3f} s{seconds:8.3f} s{seconds / ours:7.1f}x  {fit.sweeps} sweeps", flush=True)
    return True


def as_matrix(documents):
    rows = np.repeat(np.arange(len(documents)), [*map(len, documents)])
    return csr_matrix((np.ones(len(rows)), (rows, np.concatenate(documents) - 1)))


def topics():
    corpora = [
        ("30 documents", reuters()[:30], (5,)),
        ("Reuters", reuters(), (10, 100, 300)),
        ("drawn", drawn_corpus(), (50,)),
        ("Zipf", zipf_corpus()[:2000], (20, 200)),
    ]
    for corpus, documents, sizes in corpora:
        counts = as_matrix(documents)
        for size in sizes:
            for iterations in (10, 40) if counts.sum() < 10**5 else (10,):
                theirs = LatentDirichletAllocation(size, max_iter=iterations, random_state=SEED)
                seconds = timed(lambda: theirs.fit(counts))[1]  # noqa: B023
                data = {"w": counts, "K": size, "alpha": 1 / size, "beta": 1 / size}
                first = np.random.RandomState(SEED).gamma(100, 0.01, theirs.components_.shape)  # as theirs starts
                name = f"LDA, {corpus}, K = {size}, {iterations} passes"
                compare(name, "lda", data, theirs.score(counts), seconds, start={"phi": {"weights": first}})


def gaussians():
    rng = np.random.default_rng(SEED)
    for count, size, clusters in [(300, 2, 3), (10_000, 2, 5), (100_000, 10, 10), (20_000, 50, 10), (10**6, 3, 8)]:
        centres = rng.normal(size=(clusters, size)) * 8 / size**0.5
        x = centres[rng.integers(clusters, size=count)] + rng.normal(size=(count, size))
        theirs = BayesianGaussianMixture(
            n_components=clusters,
            weight_concentration_prior_type="dirichlet_distribution",
            reg_covar=0,
            random_state=SEED,
        )
        seconds = min(timed(lambda: theirs.fit(x))[1] for _ in range(3 if count < 10**5 else 1))  # noqa: B023
        prior = {"alpha": 1 / clusters, "nu": size, "W": np.linalg.inv(np.cov(x.T)), "m": x.mean(axis=0), "beta": 1}
        data = {"x": x, "K": clusters, **prior}
        # scikit-learn leaves constants out of its bound, so ours is taken at its responsibilities.
        at_theirs = dd.fit(
            "wishart-mixture", data, method="variational", sweeps=0, start={"z": theirs.predict_proba(x)}
        )
        name = f"Gaussians, N = {count}, D = {size}, K = {clusters}"
        if not compare(name, "wishart-mixture", data, at_theirs.elbo(), seconds, theirs.tol):
            labels, clustering = timed(lambda: KMeans(clusters, n_init=1, random_state=SEED).fit(x).labels_)  # noqa: B023
            name, start = "    from their k-means, without its time", {"z": labels + 1}
            compare(name, "wishart-mixture", data, at_theirs.elbo(), seconds - clustering, theirs.tol, start)


def memory():
    for documents in (2500, 5000, 10_000):
        data = {"w": drawn_corpus(documents), "V": 10_000, "K": 100, "alpha": 0.1, "beta": 0.01}
        dd.fit("lda", data, method="variational", sweeps=1)
        tracemalloc.start()
        dd.fit("lda", data, method="variational", sweeps=2)
        print(f"{200 * documents:9} words, K = 100: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB at the peak")
        tracemalloc.stop()


def pages():
    from dirderive.files import built_ins

    def seconds(*arguments):
        return race(lambda: subprocess.run([sys.executable, *arguments], capture_output=True), rounds=3)[0]

    for name in built_ins():
        ours, theirs = seconds("-m", "dirderive", "derive", name, "--of", "variational"), seconds("-c", "import sympy")
        print(f"{name:26}{ours:6.2f} s{ours / theirs:6.1f}x the import of SymPy", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("topics", "gaussians", "memory", "pages"):
        globals()[part]()
