import what_works


def test_the_manuals_table_says_what_works():
    """Its last row is Flax's, which `make test-libraries` checks."""
    assert what_works.page(what_works.KINDS).splitlines() == what_works.PAGE.read_text().splitlines()[:-1]
