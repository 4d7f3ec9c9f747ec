"""Ways to spoil a good input, and the one way in which a spoilt one may fail."""

import copy
import re

from hypothesis import strategies as st

from mrfstudio import Error

STRAYS = ("", "0", "-1", "1e9999999", "1e-320", "9" * 30, "9" * 5000, "nan", "NaN", "Infinity", "[" * 5000)
MARKS = ("²", '"', "/*", "default", "=", "\\ud800", "\\n", "null", "true")
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 5) | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=4,
)


@st.composite
def damaged(draw, text):
    """With up to three words replaced."""
    words = re.findall(r"\s+|[\w.]+|.", text)
    strays = st.sampled_from(words) | st.sampled_from(STRAYS + MARKS) | st.text()
    for _ in range(draw(st.integers(1, 3))):
        words[draw(st.integers(0, len(words) - 1))] = draw(strays)
    return "".join(words)


@st.composite
def corrupted(draw, content):
    """With a byte changed, and perhaps cut short."""
    spoilt = bytearray(content)
    spoilt[draw(st.integers(0, len(content) - 1))] ^= draw(st.integers(0, 255))
    return bytes(spoilt[: draw(st.none() | st.integers(0, len(content)))])


@st.composite
def altered(draw, described):
    """Parsed JSON with one value replaced, at any depth."""

    def places(within):
        for key in within if isinstance(within, dict) else range(len(within)):
            yield within, key
            if isinstance(within[key], dict | list):
                yield from places(within[key])

    every = list(places(described := copy.deepcopy(described)))
    within, key = every[draw(st.integers(0, len(every) - 1))]
    within[key] = draw(VALUES)
    return described


def unless_refused(work, *arguments, **keywords):
    """The answer, or None after a refusal in one line that can be printed."""
    try:
        return work(*arguments, **keywords)
    except Error as error:
        message = str(error)
    assert len(message.splitlines()) == 1
    assert len(message.encode()) < 1000
    return None
