"""Label quality and the list of suspects, on labels that we flipped ourselves."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import average_precision_score

from modalit import ModaBoostClassifier, load


@pytest.fixture(scope="module")
def job():
    X, true = make_blobs(600, centers=[[0, 0], [6, 0], [0, 6]], random_state=0)
    seen = np.where(np.arange(600) % 10 == 0, (true + 1) % 3, true)
    frame = pd.DataFrame(X, [f"row {i}" for i in range(600)], ["a", "b"])
    names, weight = np.array(["ant", "bee", "cat"]), np.ones(600)
    weight[:5] = 0
    clf = ModaBoostClassifier(random_state=0, n_jobs=1).fit(frame, names[seen], weight)
    return clf, pd.DataFrame({"true": names[true], "seen": names[seen]}, frame.index)


def test_quality_ranks_the_flipped_rows_first(job):
    clf, labels = job
    flipped = (labels.true != labels.seen)[5:]
    assert np.isnan(clf.label_quality_[:5]).all()
    assert average_precision_score(flipped, -clf.label_quality_[5:]) > 0.98


def test_suspects_come_under_the_users_index_with_the_true_label(job):
    clf, labels = job
    suspects = clf.suspect_labels().join(labels)
    assert 55 <= len(suspects) <= 63
    assert suspects.quality.is_monotonic_increasing
    assert (suspects.given == suspects.seen).all()
    assert (suspects.suggested == suspects.true).mean() > 0.95
    assert (suspects.probability + suspects.quality <= 1 + 1e-12).all()
    assert len(clf.suspect_labels(threshold=1)) == 595


def test_suspects_survive_saving(job, tmp_path):
    job[0].save(tmp_path / "model.json", audit=True)
    again = load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(again.suspect_labels(), job[0].suspect_labels())


def test_a_bad_threshold_and_a_fit_without_folds_name_the_cure(job):
    with pytest.raises(ValueError, match="from 0 to 1"):
        job[0].suspect_labels(20)
    clf = ModaBoostClassifier("tree").fit([[0], [1]], [0, 1])
    with pytest.raises(AttributeError, match="noise='estimate'"):
        clf.suspect_labels()


def test_heavy_weights_do_not_turn_chance_into_suspects():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(500, 5)), rng.integers(2, size=500)
    clf = ModaBoostClassifier(noise="estimate", random_state=0).fit(X, y, np.full(500, 1000.0))
    np.testing.assert_array_equal(clf.noise_matrix_, np.eye(2))
    assert clf.suspect_labels().empty
