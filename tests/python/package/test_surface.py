"""What is public, and so can never change: names, the kinds of parameters, and attributes."""

import pickle

import libmat as mat
import pytest


def empty_graph():
    with mat.device().record() as graph:
        pass
    return graph


@pytest.mark.parametrize(
    ("make", "field"),
    [
        (lambda: mat.device().stats(), "launches"),
        (lambda: empty_graph().info(), "nodes"),
        (lambda: mat.backends()[0], "name"),
    ],
)
def test_records_are_values_that_do_not_unpack(make, field):
    record = make()
    assert record == make() == pickle.loads(pickle.dumps(record)) and hash(record) == hash(make())
    assert record != type(record)(**{field: -1}) and record != record._values()
    assert repr(record).startswith(f"{type(record).__name__}(")
    assert f"{field}={getattr(record, field)!r}" in repr(record)
    with pytest.raises(TypeError):
        _, *_ = record
    with pytest.raises(AttributeError):
        setattr(record, field, 1)
    with pytest.raises(AttributeError):
        delattr(record, field)
