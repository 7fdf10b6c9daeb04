"""Awkward values, and putting one anywhere in a JSON document."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

quick = settings(
    max_examples=150, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
texts = st.text(st.sampled_from("aZ9 \x00\n'\"\\%{}学𠮷\ud83d\uffff"), max_size=70)
times = st.builds(
    "{}{}".format,
    st.datetimes().map(lambda moment: moment.isoformat()),
    st.sampled_from(["", "Z", "+23:59", "-23:59", "+09:00:01.5"]),
)
scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    texts,
    times,
    texts.map("https://{}".format),
    st.uuids().map(str),
)
values = scalars | st.lists(scalars, max_size=3) | st.dictionaries(texts, scalars, max_size=2)


def slots_in(node):
    """Every (container, key) in a document."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from slots_in(node[key])


def damage(document, data):
    slots = list(slots_in(document))
    container, key = slots[data.draw(st.integers(0, len(slots) - 1))]
    container[key] = data.draw(values)
    return document
