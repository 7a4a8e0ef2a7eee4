"""The package is a guest in its user's process: threads, BLAS and numba's cache."""

import errno
import json
import os
import runpy
import subprocess
import sys

import numpy as np
import pytest
from numba.core.caching import IndexDataCacheFile

from tests.tools import ROOT


def python(code, **environment):
    options = {"cwd": ROOT, "env": os.environ | environment, "text": True, "capture_output": True}
    result = subprocess.run([sys.executable, "-c", code], **options)
    assert all("is compiling" in line for line in result.stderr.splitlines())
    return result.stdout


OVERLAP = """
import threading
from concurrent.futures import ThreadPoolExecutor
from modalit._base.parallel import native_pools, spread

def blas():
    return max((library["num_threads"] for library in native_pools().info()), default=1)
def job(arrived, leave):
    arrived.set()
    assert leave.wait(30)
    return blas()

before, (first_in, second_in, first_out) = blas(), (threading.Event() for _ in range(3))
with ThreadPoolExecutor(2) as pool:
    first = pool.submit(spread, job, [(first_in, second_in)], 1)
    first_in.wait()
    second = pool.submit(spread, job, [(second_in, first_out)], 1)
    during = first.result()
    first_out.set()
    print(*during, *second.result(), blas() == before)
"""


def test_overlapping_fits_give_blas_its_threads_back():
    """The first to start ends first, while the second still needs the limit."""
    assert python(OVERLAP, OPENBLAS_NUM_THREADS="2") == "1 1 True\n"


LATE = """
import threading, numpy as np, modalit
X = np.random.default_rng(0).normal(size=(9000, 2))
def work():
    clf = modalit.ModaBoostClassifier("forest", n_rounds=3, random_state=0, n_jobs=2)
    return clf.fit(X, X[:, 0] > 0).predict_proba(X)
def late():
    threading.main_thread().join()
    print((work() == early).all())
early = work()
threading.Thread(target=late).start()
"""


def test_a_thread_works_on_after_the_main_thread_has_returned():
    assert python(LATE) == "True\n"


FITS = """
import json, numpy as np, pandas as pd, modalit
rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.normal(size=60), "b": rng.normal(size=60), "c": list("uvw") * 20})
y = X["a"] + (X["c"] == "u") > 0
X.loc[::7, "b"] = np.nan
scores = [
    modalit.ModaBoostClassifier(model, n_rounds=3, random_state=0).fit(X, y).raw_score(X).tolist()
    for model in ["linear", "tree", "adt", "knn", "lbp", "forest", "auto"]
]
"""


def test_the_interpreter_gives_the_models_that_the_compiler_does():
    compiled = {}
    exec(FITS, compiled)
    interpreted = json.loads(python(FITS + "print(json.dumps(scores))", NUMBA_DISABLE_JIT="1"))
    np.testing.assert_allclose(interpreted, compiled["scores"], atol=1e-5)


@pytest.fixture
def call(tmp_path):
    """Define a kernel afresh from its file and call it. Gives its result and its cache hits."""
    source = tmp_path / "loop.py"
    source.write_text("from modalit._base.compile import kernel\n@kernel\ndef seven(): return 7")

    def call():
        seven = runpy.run_path(str(source), run_name=__name__)["seven"]
        call.folder = seven.stats.cache_path
        return seven(), len(seven.stats.cache_hits)

    return call


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_cache_is_mended(call, suffix, kept):
    assert [call(), call()] == [(7, 0), (7, 1)]
    [path] = [entry.path for entry in os.scandir(call.folder) if entry.name.endswith(suffix)]
    os.truncate(path, kept)
    assert [call(), call()] == [(7, 0), (7, 1)]


def test_a_full_disk_costs_only_the_cache(call, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    assert [call(), call()] == [(7, 0), (7, 0)]
