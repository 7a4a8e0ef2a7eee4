"""Stopping, progress, interruption and parallel fits."""

import _thread
import signal
import threading
from dataclasses import dataclass

import numpy as np
import pytest
from joblib import parallel_config
from scipy.special import expit, softmax
from sklearn.datasets import load_wine, make_classification
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV

from modalit import ModaBoostClassifier
from modalit._fitting.folds import one_tenth
from modalit._fitting.observed import observe
from modalit._fitting.stopping import checkpoints
from modalit.models import Forest, Tree

X, y = make_classification(700, 8, flip_y=0.3, random_state=0)


def test_validation_rows_choose_the_round_that_is_best_on_them():
    options = {"model": "forest", "n_rounds": 60, "random_state": 0}
    full = ModaBoostClassifier(early_stopping=False, **options).fit(X[:400], y[:400])
    losses = [log_loss(y[400:], p) for p in full.staged_predict_proba(X[400:])]
    best = min(checkpoints(60), key=lambda t: losses[t - 1])
    clf = ModaBoostClassifier(**options).fit(X[:400], y[:400], X_val=X[400:], y_val=y[400:])
    assert (len(clf.certificate_.edge), clf.certificate_.stopped) == (best, "validation")
    assert full.certificate_.stopped == "rounds spent"


def test_the_certificate_covers_every_row_after_early_stopping():
    clf = ModaBoostClassifier("forest", random_state=0).fit(X, y)
    assert clf.certificate_.stopped == "validation"
    assert clf.certificate_.risk[-1] == pytest.approx(log_loss(y, clf.predict_proba(X)))


@pytest.mark.parametrize(
    ("options", "inverse_link"),
    [
        ({}, expit),
        ({"noise": (0.2, 0.2)}, expit),
        ({"noise": (0.2, "estimate")}, expit),
        ({"noise": (0.1, 0.3), "model": "auto"}, expit),
        ({"noise": (0.1, 0.3), "loss": "square"}, lambda H: (1 + H) / 2),
        ({"class_weight": {0: 3}}, expit),
    ],
)
@pytest.mark.filterwarnings("ignore:An estimated flip rate")
def test_the_raw_score_is_the_score_behind_the_probabilities(options, inverse_link):
    clf = ModaBoostClassifier(**{"model": "forest", "n_rounds": 5} | options).fit(X, y)
    found = [clf.raw_score(X), *clf.staged_raw_score(X)]
    wanted = [clf.predict_proba(X), *clf.staged_predict_proba(X)]
    np.testing.assert_allclose(inverse_link(np.array(found)), np.array(wanted)[..., 1], atol=1e-9)


@pytest.mark.parametrize("multiclass", ["ovr", "joint"])
def test_the_raw_scores_of_three_classes_are_corrected_too(multiclass):
    clf = ModaBoostClassifier("linear", noise=0.7 * np.eye(3) + 0.1, multiclass=multiclass)
    H = clf.fit(X, y + (X[:, 0] > 1)).raw_score(X)
    p = softmax(H, axis=1) if multiclass == "joint" else expit(H)
    np.testing.assert_allclose(p, clf.predict_proba(X), atol=1e-9)


def test_a_search_reaches_the_options_of_a_model_that_is_given_by_name():
    grid = [{"model__max_leaves": [2]}, {"model": ["tree"], "model__max_depth": [1]}]
    clf = ModaBoostClassifier("forest", n_rounds=5, random_state=0)
    by_name = GridSearchCV(clf, grid, cv=2, scoring="neg_log_loss").fit(X, y)
    grid = {"model": [Forest(max_leaves=2), Tree(max_depth=1)]}
    by_object = GridSearchCV(clf, grid, cv=2, scoring="neg_log_loss").fit(X, y)
    scores = [search.cv_results_["mean_test_score"] for search in (by_name, by_object)]
    np.testing.assert_array_equal(*scores)
    assert clf.model == "forest"


def test_the_folds_of_a_large_table_hold_out_a_rare_class_too():
    labels = np.arange(30_000) % 200 == 0
    folds = observe(labels, np.ones(30_000), seed=0).folds()
    assert labels[one_tenth(labels).held].sum() == 15
    assert [labels[held].sum() for _, held in folds] == [50, 50, 50]


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"n_rounds": 0}, {}, "n_rounds"),
        ({"learning_rate": 1.5}, {}, "learning_rate"),
        ({"early_stopping": "yes"}, {}, "'auto', True or False"),
        ({"n_jobs": 0}, {}, "n_jobs"),
        ({"model": Forest}, {}, "'forest'"),
        ({}, {"X_val": X}, "both"),
        ({"early_stopping": False}, {"X_val": X, "y_val": y}, "Turn it on"),
    ],
)
def test_wrong_options_name_the_cure(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        ModaBoostClassifier(**options).fit(X, y, **arguments)


@pytest.mark.parametrize("verbose", [0, 1])
def test_only_verbose_shows_a_bar_and_it_ends_full(verbose, capsys):
    ModaBoostClassifier("forest", verbose=verbose).fit(X, y)
    assert ("100%" in capsys.readouterr().err.rpartition("\r")[2]) == bool(verbose)


@dataclass(repr=False)
class InterruptedForest(Forest):
    """Presses Ctrl-C after its first round, and records which threads boost."""

    threads = ()

    def start(self, sample):
        oracle = super().start(sample)
        accept = oracle.accept

        def counting(leverage):
            self.threads += (threading.current_thread(),)
            if self.once.acquire(blocking=False):
                _thread.interrupt_main()
            accept(leverage)

        oracle.accept = counting
        return oracle


@pytest.fixture
def keyboard():
    """A process started in the background ignores Ctrl-C, until it is given a handler."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_every_thread_and_leaves_the_estimator_as_it_was(n_jobs, keyboard):
    forest = InterruptedForest()
    # At this rate the held-out loss falls for all the rounds, which would take a minute.
    endless = {"model": forest, "n_rounds": 30_000, "learning_rate": 1e-6, "n_jobs": n_jobs}
    fresh, fitted = ModaBoostClassifier(), ModaBoostClassifier("tree").fit(X, y)
    before = fitted.predict_proba(X)
    for clf in (fresh, fitted):
        forest.once = threading.Lock()
        with pytest.raises(KeyboardInterrupt):
            clf.set_params(**endless).fit(X, y)
    for thread in set(forest.threads) - {threading.main_thread()}:
        thread.join(60)
        assert not thread.is_alive()
    assert len(forest.threads) < 30_000  # not one fold ran to its end
    np.testing.assert_array_equal(fitted.predict_proba(X), before)
    with pytest.raises(NotFittedError):
        fresh.predict(X)


@pytest.mark.slow
def test_threads_and_processes_give_the_same_bits():
    def probabilities(n_jobs):
        clf = ModaBoostClassifier(noise="estimate", random_state=0, n_jobs=n_jobs)
        return clf.fit(*load_wine(return_X_y=True)).predict_proba(load_wine().data)

    alone = probabilities(1)
    np.testing.assert_array_equal(probabilities(2), alone)
    with parallel_config(backend="loky", n_jobs=2):
        np.testing.assert_array_equal(probabilities(None), alone)
