"""The report gets every caveat, and the user's filters decide what is printed or raised."""

import warnings

import pytest

from hprofile import HProfileWarning
from hprofile.notices import shown_warnings


def warn():
    warnings.warn("a caveat", HProfileWarning, stacklevel=1)


@pytest.mark.parametrize("headings", [(None, None), ("outer", None), ("outer", "inner")])
@pytest.mark.parametrize(("action", "shown"), [("always", 1), ("default", 1), ("ignore", 0)])
def test_a_caveat_is_gathered_under_any_filter_and_shown_at_most_once(headings, action, shown, capsys):
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings(action, module=__name__)
        with shown_warnings(headings[0]) as outer, shown_warnings(headings[1]) as inner:
            warn()
            warn()
    assert inner == ["a caveat"] and outer == ([] if headings[1] else inner)
    assert len(caught) + capsys.readouterr().err.count("a caveat") == shown


def test_a_filter_that_raises_still_does():
    with warnings.catch_warnings(action="error"), shown_warnings(None), pytest.raises(HProfileWarning):
        warn()


def test_what_the_library_silences_is_no_caveat():
    with shown_warnings() as gathered, warnings.catch_warnings(action="ignore", category=HProfileWarning):
        warn()
    assert not gathered
