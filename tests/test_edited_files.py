"""A model file with one field edited is refused by `load`, or is a classifier that still works."""

import json
import random

import numpy as np
import pandas as pd
import pytest

from modalit import load
from modalit._storage.kinds import KINDS
from tests.saved_models.write import cases, fitted_classifier, new_rows

ODD = [True, -1, 0, 1, 255, 2**40, 0.5, -1e308, "", "text", [], [None], [[0]], {}]
ODD += [{"kind": "float", "parts": [text]} for text in ("nan", "inf")]
ODD += [{"kind": "unheard of", "fields": {}}]
ENTRIES = {"f": [0.0, -1.0, 2.0, 1e308, "nan", "inf"], "i": [-2, -1, 0, 1, 2, 64], "s": ["", "no"]}
GONE = object()
pytestmark = pytest.mark.filterwarnings("ignore")  # of doubtful labels, and of overflow


def edits(value, rng):
    """Other values for a field: first the well-formed ones, which are the hard ones to refuse."""
    if type(value) in (int, float):
        yield from (value + 1, value - 1, -value)
    elif type(value) is list and value:
        yield from (value[1:], value[:-1], value + value[:1], value[::-1])
        k = rng.randrange(len(value))
        for other in rng.sample([v for v in edits(value[k], rng) if v is not GONE], 3):
            yield [*value[:k], other, *value[k + 1 :]]
    elif type(value) is dict and "parts" in value:
        yield from (
            value | {"parts": parts}
            for parts in list(edits(value["parts"], rng))[:8]
            if parts is not GONE
        )
    elif type(value) is dict and value.get("data"):
        data, (n, *rest) = value["data"], value["shape"]
        row = len(data) // n
        for shape, entries in [
            ([0, *rest], []),
            ([n - 1, *rest], data[row:]),
            ([n + 1, *rest], data + data[:row]),
            ([n, *rest, 1], data),
            ([len(data)], data),
            ([], data[:1]),
            ([n, *rest], data[::-1]),
        ]:
            yield value | {"shape": shape, "data": entries}
        yield value | {"dtype": "uint8" if "int" in value["dtype"] else "float32"}
        for entry in ENTRIES.get(value["dtype"][0], ()):
            k = rng.randrange(len(data))
            yield value | {"data": [*data[:k], entry, *data[k + 1 :]]}
            yield value | {"data": [entry] * len(data)}
    yield from (GONE, None, *rng.sample(ODD, 2 if type(value) is dict else 8))


def fields_of(node):
    """Each record's kind, with its fields and the name of one."""
    if type(node) is dict and "fields" in node:
        yield from ((node["kind"], node["fields"], name) for name in list(node["fields"]))
    for part in node.values() if type(node) is dict else node if type(node) is list else ():
        yield from fields_of(part)


def rows_for(schema, rows):
    """The test rows, as a table that an edited schema would take."""
    if not isinstance(rows, pd.DataFrame):
        return (
            np.resize(rows.toarray(), (18, len(schema.columns)))
            if len(schema.columns) < 9999
            else None
        )
    table = {}
    for j, column in enumerate(schema.columns):
        texts = np.resize([*column.categories, None], len(rows))
        by_kind = {"category": texts, "number": rows["size"], "date": rows["joined"]}
        table[column.name if schema.named else j] = by_kind.get(column.kind, np.nan)
    return pd.DataFrame(table, rows.index)


def use(clf, rows):
    """All that a user may ask of a loaded classifier."""
    assert repr(clf) and str(clf.model_) and repr(clf.certificate_)
    assert np.isfinite(clf.feature_importances_).all()
    if (rows := rows_for(clf.model_.schema, rows)) is not None:
        p = clf.predict_proba(rows)
        assert p.shape == (18, len(clf.classes_)) and np.allclose(p.sum(axis=1), 1)
        assert all(stage.shape == p.shape for stage in clf.staged_predict_proba(rows))
        assert np.isfinite(clf.model_.explain(rows, 3)).all()
    if clf._fitted.audit is not None:
        report = clf.label_report()
        assert repr(report) and report._repr_html_()
        assert len(clf.suspect_labels(top=3)) <= 3
        k, consensus = len(clf.classes_), report.consensus
        assert clf.label_posterior_.shape == report.posterior.shape == (len(consensus), k)
        assert clf.source_matrices_.shape == (len(report.sources), k, k)
        for square in report.confusion, *report.noise_interval, *clf.noise_interval_:
            assert square.shape == (k, k)
        assert report.segments.shape[1] == 6
        assert len(report.accuracy(np.resize(clf.classes_, len(consensus)))) == 3
        try:
            assert len(report.review(2, random_state=0)) <= 2
        except ValueError as error:
            assert "earlier release" in str(error) or "reviewed already" in str(error)


def test_a_file_with_one_field_edited_is_refused_or_still_works(tmp_path):
    path, rng, done, faults, refused = tmp_path / "model.json", random.Random(0), set(), [], 0
    documents = {}
    for name in sorted(cases(), key=lambda name: name != "reviewed"):
        fitted_classifier(name).save(path, audit=True)
        documents[name] = json.loads(path.read_text())
    for name, document in sorted(documents.items(), key=lambda item: len(str(item[1]))):
        rows, is_joint = new_rows(name), name.startswith("joint")
        for kind, fields, field in list(fields_of(document)):
            # Each field once: again where it is absent or empty elsewhere, or is for each class.
            is_empty = fields[field] in (None, []) or "'data': []" in str(fields[field])[:99]
            key = kind, field, is_empty, is_joint and kind.endswith("model")
            if key in done:
                continue
            done.add(key)
            sound = fields[field]
            for value in edits(sound, rng):
                fields[field] = value
                if value is GONE:
                    del fields[field]
                path.write_text(json.dumps(document))
                try:
                    clf = load(path)
                except ValueError as error:
                    assert "Cannot load" in str(error)
                    refused += 1
                    continue
                try:
                    use(clf, rows)
                except Exception as error:
                    faults.append(f"{name}, {kind}.{field} = {value!s:.90}: {error!r:.90}")
            fields[field] = sound
    assert not faults, "\n".join(faults)
    assert refused > 1000
    assert {kind for kind in KINDS if kind.endswith("model")} <= {key[0] for key in done}
