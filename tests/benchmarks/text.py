"""Synthetic documents, for the benchmark of sparse tables and for their tests."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfTransformer


def make_text(rows, columns, entries, classes=2, seed=0):
    """TF-IDF rows of about `entries` words each, and their classes.

    Words follow Zipf's law. Each of 40 topics favours words of its own, and says nothing of the
    class. Each class changes the frequency of a tenth of the words.
    """
    rng = np.random.default_rng(seed)
    zipf = 1 / (10 + np.arange(columns))
    topics = np.exp(rng.normal(size=(40, columns)))
    tilts = np.exp(rng.normal(size=(classes, columns)) * (rng.random((classes, columns)) < 0.1))
    y, topic = rng.integers(classes, size=rows), rng.integers(40, size=rows)
    words, group = np.empty((rows, entries * 21 // 20), np.int32), y * 40 + topic
    for key in np.unique(group):
        odds, members = zipf * topics[key % 40] * tilts[key // 40], np.flatnonzero(group == key)
        words[members] = rng.choice(columns, (len(members), words.shape[1]), p=odds / odds.sum())
    starts = np.arange(0, words.size + 1, words.shape[1], dtype=np.int32)
    counts = csr_array((np.ones(words.size), words.ravel(), starts), (rows, columns))
    counts.sum_duplicates()
    return TfidfTransformer().fit_transform(counts), y
