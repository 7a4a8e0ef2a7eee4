"""A saved classifier comes back whole, and a damaged file gets an error."""

import copy
import errno
import json
import os
import pickle
import struct
import tracemalloc
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification

from modalit import ModaBoostClassifier, load, models
from modalit._fitting.defaults import joint_members
from modalit._storage import file
from modalit._storage.codec import Codec
from modalit._storage.consistency import check_fitted
from modalit._storage.kinds import KINDS
from tests.saved_models.write import cases, fitted_classifier, new_rows, table

NAMES = list(cases())
ROWS = new_rows("")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def document(name):
    clf = fitted_classifier(name)
    return json.loads(json.dumps(file.to_document(clf.get_params(deep=False), clf._fitted)))


def through_json(value):
    codec = Codec(KINDS, {})
    return codec.decode(json.loads(json.dumps(codec.encode(value), allow_nan=False)))


@pytest.mark.parametrize("name", NAMES)
def test_a_classifier_comes_back_bit_for_bit(name, path):
    clf = fitted_classifier(name)
    clf.save(path)
    text, loaded, rows = path.read_text(), load(path), new_rows(name)
    for method in "raw_score", "predict_proba", "predict":
        assert_array_equal(getattr(loaded, method)(rows), getattr(clf, method)(rows), strict=True)
    for attribute in "feature_names_in_", "feature_importances_", "noise_matrix_":
        assert_array_equal(getattr(loaded, attribute, 0), getattr(clf, attribute, 0))
    for shown in lambda c: c, lambda c: c.model_, lambda c: c.certificate_:
        assert repr(shown(loaded)) == repr(shown(clf))
    pickle.loads(pickle.dumps(loaded)).save(path)
    assert path.read_text() == text
    assert text.count('"kind":"schema"') == 1 or name.startswith("sparse")


def test_every_public_architecture_has_a_kind():
    public = [getattr(models, name) for name in models.__all__]
    architectures = {
        c for c in public if isinstance(c, type) and issubclass(c, models.Architecture)
    }
    assert (architectures | {models.Blend}) - set(KINDS.values()) == {models.Architecture}


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([0, 2**64 - 1], np.uint64),
        np.array([0, 1], np.float32),
        np.array(["</script>", "é\ud800\n"]),
        np.array([b"a", b"\xff"]),
        np.array([1, "a"], object),
        np.array(["2023", "2024"], "M8[ns]"),
        np.array([date(2023, 1, 1), date(2024, 1, 1)]),
        np.array([timedelta(1), timedelta(2)]),
        np.array([Decimal(1), Decimal(2)]),
        np.array([UUID(int=1), UUID(int=2)]),
        np.asarray(pd.date_range("2024", periods=2, tz="Europe/Paris")),
        np.asarray(pd.interval_range(0, 2)),
    ],
    ids=lambda classes: type(classes[1]).__name__,
)
def test_labels_come_back_in_their_type(classes, path):
    ModaBoostClassifier("linear").fit([[0], [1]], classes).save(path)
    assert_array_equal(load(path).predict([[0], [1]]), classes, strict=True)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(3, 9, 2, name="n"),
        pd.Index([5, -1, 5]),
        pd.Index(["a", None, "c"], name=("x", 1)),
        pd.Index([1.5, np.nan, np.inf]),
        pd.Index([2**62 + 1, None], dtype="Int64"),
        pd.date_range("2024-03-30", periods=3, tz="Europe/Paris"),
        pd.DatetimeIndex(["2024-01-01T00:00:00.000000001+05:30", None]),
        pd.period_range("2024", periods=2, freq="Q"),
        pd.to_timedelta([1, 2], "h"),
        pd.CategoricalIndex(["b", "a"]),
        pd.MultiIndex.from_product(
            [["a", "b"], pd.date_range("2024", periods=2)], names=["k", None]
        ),
    ],
    ids=lambda index: str(index.dtype),
)
def test_an_index_comes_back(index):
    back = through_json(index)
    assert back.names == index.names
    assert list(map(str, back)) == list(map(str, index))


def test_the_audit_keeps_the_users_index(path):
    fitted_classifier("auto").save(path, audit=True)
    assert_array_equal(load(path).label_quality_, fitted_classifier("auto").label_quality_)
    suspects = load(path).suspect_labels(1.0)
    pd.testing.assert_frame_equal(
        suspects, fitted_classifier("auto").suspect_labels(1.0), check_index_type=False
    )
    assert set(suspects.index) == set(table(60)[0].index)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_come_back_bit_for_bit(dtype):
    values = np.frombuffer(np.random.default_rng(0).bytes(8000), dtype)
    values = np.append(values[~np.isnan(values)], np.array([-0.0, np.inf, -np.inf, np.nan], dtype))
    assert through_json(values).tobytes() == values.tobytes()


@pytest.mark.parametrize("generator", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
def test_a_random_state_goes_on_where_it_was(generator):
    state = np.random.RandomState(getattr(np.random, generator)(3))
    state.normal()
    assert_array_equal(through_json(state).normal(size=3), state.normal(size=3))


def test_foreign_classes_are_sent_to_pickle(path):
    @dataclass(repr=False)
    class Tree(models.Architecture):
        def start(self, sample):
            return models.Tree().start(sample)

    answers = list(Enum("Answer", ["no", "yes"]))
    for model, y in (Tree(), [0, 1]), ("tree", answers):
        with pytest.raises(TypeError, match=r"(Tree|Answer) is not one.*pickle"):
            ModaBoostClassifier(model).fit([[0], [1]], y).save(path)
    assert not path.exists()


def test_a_failed_write_leaves_the_old_file(path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device", "the draft")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*model\.json"):
        fitted_classifier("tree").save(path)
    assert [entry.read_text() for entry in path.parent.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")
def test_saving_keeps_a_link_and_the_permissions(path):
    path.touch(0o600)
    link = path.with_name("latest.json")
    link.symlink_to(path)
    fitted_classifier("tree").save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert load(path).certificate_.holds


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="needs Linux's extended attributes")
def test_saving_keeps_the_access_list_and_other_attributes(path):
    # The owner may write, user 1234 may read, and the group and the others may do nothing.
    entries = [(1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    attributes = {"system.posix_acl_access": access, "user.origin": b"ward 7"}
    path.touch()
    os.utime(path, (0, 0))
    try:
        for name, value in attributes.items():
            os.setxattr(path, name, value)
    except OSError:
        pytest.skip("this file system has no access lists")
    fitted_classifier("tree").save(path)
    assert {name: os.getxattr(path, name) for name in attributes} == attributes
    assert path.stat().st_mode & 0o777 == 0o640 and path.stat().st_mtime > 0


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_audit_with_missing_values_is_strict_json(path):
    X, score = table(60)
    X.index = pd.Index([np.nan, np.inf, *range(58)])
    votes = pd.DataFrame({"a": score > 9, np.nan: score > 8, "idle": None}, X.index, dtype=object)
    votes.iloc[5] = None
    clf = ModaBoostClassifier("linear", labels="votes", noise=[[np.nan] * 2] * 2, random_state=0)
    clf.fit(X, votes, np.arange(60) % 9).save(path, audit=True)
    json.loads(path.read_text(), parse_constant=pytest.fail)
    assert np.isnan(clf.label_quality_).sum() == 8
    assert_array_equal(load(path).label_quality_, clf.label_quality_)


def test_a_write_protected_file_is_kept(path):
    path.write_text("old")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match=r"write-protected.*model\.json"):
        fitted_classifier("tree").save(path)
    assert [entry.read_text() for entry in path.parent.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root gives files away")
def test_saving_keeps_the_owner(path):
    path.touch()
    os.chown(path, 1234, 5678)
    fitted_classifier("tree").save(path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


def test_saving_needs_a_fit_and_a_place(path):
    with pytest.raises(ValueError, match="not fitted"):
        ModaBoostClassifier().save(path)
    for place in path.parent, path / "model.json":
        with pytest.raises(OSError, match="folder"):
            fitted_classifier("tree").save(place)


def test_the_limit_on_size(path, monkeypatch):
    fitted_classifier("tree").save(path)
    monkeypatch.setattr(file, "MAX_BYTES", 100)
    for action in load, fitted_classifier("tree").save:
        with pytest.raises(ValueError, match="100 bytes"):
            action(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "truncated"),
        (b'{"format":"modalit","vers', "truncated"),
        (pickle.dumps({"a": 1}), "not JSON"),
        (b'{"learner":{}}', "another format"),
        (b"[1]", "another format"),
        (b'{"format":"modalit","version":99}', "newer.*Upgrade"),
        (b'{"format":"modalit","version":true}', "no version"),
        (b'{"format":"modalit","version":NaN}', "NaN is not JSON"),
        (b'{"format":"modalit","format":"modalit"}', "twice"),
        (b"[" * 100_000, "too deep|truncated"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_file_that_is_no_model(content, message, path):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=f"model.json.*({message})"):
        load(path)


@pytest.mark.parametrize("shell", ["[%s]", '{"version":1,"rows":[%s]}'])
def test_a_large_foreign_file_is_refused_unparsed(shell, path):
    path.write_text(shell % ("[]," * 10**7 + "[]"))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="another format"):
            load(path)
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 3
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_that_a_tool_has_reformatted_loads(encoding, path, monkeypatch):
    monkeypatch.setattr(file, "BLOCK", 7)
    path.write_text(json.dumps(document("tree"), indent=1, sort_keys=True), encoding)
    assert_array_equal(load(path).raw_score(ROWS), fitted_classifier("tree").raw_score(ROWS))


def test_an_absent_option_or_field_takes_its_default(path):
    older = document("tree")
    del older["params"]["n_jobs"], older["params"]["model"]["fields"]["max_leaves"]
    del older["schema"]["fields"]["columns"][0]["fields"]["kind"]
    path.write_text(json.dumps(older))
    clf = load(path)
    assert (clf.n_jobs, clf.model.max_leaves, clf.n_rounds) == (None, None, 5)
    assert clf.model_.schema.columns[0].kind == "number"
    del older["fitted"]["fields"]["classes"]
    path.write_text(json.dumps(older))
    with pytest.raises(ValueError, match=r"lacks.*classes"):
        load(path)


def places(node, route=()):
    """The route to every value of a document, but only to the ends of a long list."""
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys if isinstance(node, dict) or len(keys) < 6 else [*keys[:3], *keys[-2:]]:
        yield (*route, key)
        yield from places(node[key], (*route, key))


def get(node, route):
    for key in route:
        node = node[key]
    return node


@pytest.mark.parametrize(
    ("name", "part", "donor", "message"),
    [
        ("tree", "classes", "three-classes", "model is for other classes"),
        ("three-classes", "classes", "tree", "not those of the classes"),
        ("three-classes", "certificate", "tree", "certificates"),
        ("auto", "certificate", "blend", "certificates"),
        ("tree", "noise_matrix", "three-classes", "noise matrix"),
        ("auto", "audit", "three-classes-auto", "audit of other classes"),
    ],
)
def test_parts_of_different_fits_do_not_mix(name, part, donor, message):
    mixed = document(name)
    mixed["fitted"]["fields"][part] = document(donor)["fitted"]["fields"][part]
    with pytest.raises(ValueError, match=message):
        file.from_document(mixed)


def test_a_class_cannot_have_a_model_of_several():
    nested = document("three-classes")
    model, certificate = (nested["fitted"]["fields"][part] for part in ("model", "certificate"))
    model["fields"]["models"][0] = copy.deepcopy(model)
    certificate["fields"]["parts"]["parts"][0][1] = copy.deepcopy(certificate)
    with pytest.raises(ValueError, match="several scores"):
        file.from_document(nested)


def saved_document(model, path, X=None):
    """The file of a fresh fit, by default on a table without gaps."""
    X = np.random.default_rng(0).normal(size=(60, 2)) if X is None else X
    clf = ModaBoostClassifier(model, n_rounds=4, random_state=0)
    clf.fit(X, np.arange(60) % 2 if np.ptp(X) == 0 else X.sum(axis=1) > 0).save(path)
    return json.loads(path.read_text())


def arrays_named(name, root):
    return [get(root, route) for route in places(root) if route[-1] == name]


@pytest.mark.parametrize("model", ["linear", "knn", "auto"])
@pytest.mark.parametrize("kept", [0, 1, "zeros"])
def test_a_model_that_has_lost_its_steps_is_refused(model, kept, path):
    for damaged in saved_document(model, path), document(model):
        for steps in arrays_named("steps", damaged):
            if kept == "zeros":
                steps["data"] = [0] * len(steps["data"])
            else:
                steps["shape"][0], steps["data"] = kept, steps["data"][: kept * steps["shape"][1]]
        with pytest.raises(ValueError, match=r"rounds"):
            file.from_document(damaged)


# Joint neighbours store only the sum of their steps, so they have no rounds to count.
@pytest.mark.parametrize("name", [name for name in NAMES[:17] if name != "joint-knn"])
def test_a_certificate_that_has_lost_a_round_is_refused(name):
    damaged = document(name)
    for field in "risk", "promised", "edge", "compliance", "mean_weight":
        for array in arrays_named(field, damaged):
            array["data"].pop()
            array["shape"][0] -= 1
    with pytest.raises(ValueError, match="rounds, but its certificate has"):
        file.from_document(damaged)


@pytest.mark.parametrize(("value", "fault"), [("nan", "missing a value"), (1e6, "outside")])
def test_a_prototype_that_was_no_training_row_is_refused(value, fault, path):
    damaged = saved_document("knn", path)
    [prototypes] = arrays_named("prototypes", damaged)
    prototypes["data"][3] = value
    with pytest.raises(ValueError, match=fault):
        file.from_document(damaged)


@pytest.mark.parametrize("model", ["linear", "tree", "adt", "knn", "lbp", "forest"])
def test_a_fit_that_found_no_edge_is_a_sound_file(model, path):
    saved_document(model, path, np.ones((60, 2)))
    assert len(load(path).certificate_.promised) == 0
    assert_allclose(load(path).predict_proba([[1, 1]]), 0.5)


def test_a_new_kind_of_model_needs_only_a_score_for_each_class():
    @dataclass(frozen=True, eq=False, repr=False)
    class Joint(models.Model):
        width: int

        def stages(self, X):
            yield np.zeros((len(X), self.width))

    fitted = file.from_document(document("three-classes"))[1]
    joint = Joint(fitted.model.schema, fitted.model.loss, 3)
    for certificate in fitted.certificate, fitted.certificate[0]:
        check_fitted(replace(fitted, model=joint, certificate=certificate))
    with pytest.raises(ValueError, match="other classes"):
        check_fitted(replace(fitted, model=replace(joint, width=4)))


def test_only_listed_kinds_are_built_and_only_so_deep():
    codec = Codec(KINDS, {})
    with pytest.raises(ValueError, match="not a kind"):
        codec.decode({"kind": "pathlib.Path", "parts": ["."]})
    with pytest.raises(ValueError, match="64 deep"):
        codec.decode(json.loads("[" * 70 + "]" * 70))


@pytest.mark.slow
def test_the_default_on_a_hundred_classes_keeps_to_its_size(path):
    """Its members as the plan sets them, each run to its last round, without cross-fitting."""
    X, y = make_classification(
        5000, 12, n_informative=12, n_redundant=0, n_classes=100, random_state=0
    )
    joint = {"multiclass": "joint", "early_stopping": False, "random_state": 0}
    clf = ModaBoostClassifier(n_rounds=1, cv=2, **joint).fit(X[:1000], y[:1000])
    fits = {
        name: ModaBoostClassifier(
            member.architecture,
            n_rounds=member.n_rounds,
            learning_rate=member.learning_rate,
            **joint,
        ).fit(X, y)
        for name, member in joint_members(len(X), clf.model_.schema, 100, True).items()
    }
    members, blend = {name: fit.model_ for name, fit in fits.items()}, clf.model_
    blend = replace(blend, members=members, stack=replace(blend.stack, weights=np.full(4, 0.25)))
    certificate = replace(clf.certificate_, parts={n: fit.certificate_ for n, fit in fits.items()})
    clf._adopt(replace(clf._fitted, model=blend, certificate=certificate)).save(path)
    assert path.stat().st_size < 2 * X.nbytes + 5e6
    assert_array_equal(load(path).predict_proba(X[:50]), clf.predict_proba(X[:50]))
