"""A classifier from its file."""

import os
from typing import Any

from modalit._estimator.classifier import ModaBoostClassifier
from modalit._estimator.options import check_options
from modalit._estimator.trial import try_out
from modalit._fitting.fitted import Fitted
from modalit._storage.codec import require_keys
from modalit._storage.file import read_model_file


def restore(params: dict[str, Any], fitted: Fitted) -> ModaBoostClassifier:
    """An option that the file lacks takes its default."""
    require_keys(params, set(), "params", optional=set(ModaBoostClassifier().get_params()))
    classifier = ModaBoostClassifier(**params)
    check_options(classifier)
    try_out(classifier._adopt(fitted))
    return classifier


def load(path: str | os.PathLike[str]) -> ModaBoostClassifier:
    """Read a classifier that `ModaBoostClassifier.save` wrote. No code in the file is run.

    :doc:`/book/appendix/storage` describes the format and its limits.

    Parameters
    ----------
    path : str or path
        A model file, in the JSON format of this or an earlier release.

    Returns
    -------
    ModaBoostClassifier
        Fitted, with the same parameters, predictions and certificate as the one saved. It has
        the verdicts on the training labels only if it was saved with `audit=True`.

    Raises
    ------
    ValueError
        If the file is truncated, foreign, inconsistent, too large or from a newer release.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import modalit
    >>> clf = modalit.ModaBoostClassifier("linear").fit([[0], [1], [2], [3]], list("aabb"))
    >>> with TemporaryDirectory() as folder:
    ...     clf.save(f"{folder}/model.json")
    ...     modalit.load(f"{folder}/model.json").predict([[0], [3]]).tolist()
    ['a', 'b']
    """
    return read_model_file(path, restore)
