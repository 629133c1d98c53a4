"""Reading a report in headless Chromium."""

from contextlib import contextmanager


@contextmanager
def opened(browser, path, **options):
    """The page must give no error, and ask for no other file."""
    page, problems, requests = browser.new_page(**options), [], []
    page.set_default_timeout(30_000)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    yield page
    assert not problems and {url.partition("#")[0] for url in requests if not url.startswith("data:")} == {
        path.as_uri()
    }
    page.close()


def lines(page, chart):
    return page.evaluate("id => document.getElementById(id).data.filter(t => t.name).map(t => [t.name, t.y])", chart)
