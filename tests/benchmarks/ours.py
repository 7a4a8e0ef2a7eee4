"""modalit on a benchmark task: the default classifier, and the same with parts taken out."""

import numpy as np

from modalit import ModaBoostClassifier
from modalit._estimator.reading import read_job
from modalit._fitting.channel import fit_channel, opinions_of
from modalit._fitting.learners import refit
from modalit._fitting.members import learner_for
from modalit._fitting.per_class import class_probabilities
from modalit._noise.rates import estimate_rates
from modalit.models import Blend


def default(task, threads):
    """One fit answers twice: `noise` changes how the default's score is read, not the score."""
    clf = ModaBoostClassifier(noise="estimate", random_state=task.seed, n_jobs=threads)
    clf.fit(task.X_train, task.y_seen)
    return {
        "modalit": {"proba": class_probabilities(clf.model_.loss, clf.raw_score(task.X_test))},
        "modalit, estimate": {
            "proba": clf.predict_proba(task.X_test),
            "quality": clf.label_quality_,
            "flips": clf.noise_matrix_,
        },
    }


def stack_with_linear_oracle(opinions, labels, test_opinions):
    """ModaBoost again, on a table whose columns are the members' opinions."""
    table, test_table = (v.reshape(-1, v.shape[2]).T for v in (opinions, test_opinions))
    stack = ModaBoostClassifier("linear", random_state=0, n_jobs=1).fit(table, labels)
    return stack.predict_proba(test_table)


def ablation(task, threads):
    """Fit the default's members once, and combine them in other ways."""
    clf = ModaBoostClassifier(
        "forest", early_stopping=False, random_state=task.seed, n_jobs=threads
    )
    inner = read_job(clf, task.X_train, task.y_seen, np.ones(len(task.y_seen))).task
    learner = learner_for(inner, Blend(), None, None)
    members, (runs, evidence) = learner.members, learner.out_of_fold(inner)
    X_test, loss = inner.sample.schema.encode(task.X_test), inner.sample.loss
    parts = learner.by_member(inner, refit(inner, learner.boosters(inner), runs))
    models = [members[name].assemble(inner, parts[name]).model for name in members]
    alone = [class_probabilities(loss, model.walk(X_test)) for model in models]
    test_opinions, opinions = opinions_of(alone), evidence.opinions

    def blend(keep, flips=None):
        part = evidence._replace(opinions=evidence.opinions[keep])
        channel = fit_channel(part, estimate_rates(part).flips if flips is None else flips)
        return channel.clean(test_opinions[keep]).T, channel.seen(test_opinions[keep]).T

    everyone = np.arange(len(members))
    corrected, uncorrected = blend(everyone)
    answers = {
        "forest, 100 rounds": clf.fit(task.X_train, task.y_seen).predict_proba(task.X_test),
        "forest, stopped early": clf.set_params(early_stopping=True)
        .fit(task.X_train, task.y_seen)
        .predict_proba(task.X_test),
        **{f"{name} alone": proba for name, proba in zip(members, alone, strict=True)},
        "probabilities averaged": np.mean(alone, axis=0),
        "scores stacked": stack_with_linear_oracle(opinions, task.y_seen, test_opinions),
        "blend": uncorrected,
        "blend, estimated rates": corrected,
        "blend, true rates": blend(everyone, task.flips)[0],
        **{f"without {name}": blend(everyone != i)[0] for i, name in enumerate(members)},
    }
    return {name: {"proba": proba} for name, proba in answers.items()}
