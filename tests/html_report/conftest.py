import pytest

pytest.importorskip("playwright", reason="playwright is absent: install the dev extra")

from tests.html_report.browser import CHROMIUM, chromium, settle
from tests.html_report.runs import page_of, varied_run


# By module: while Playwright is open, its event loop runs in this thread, and no other test could start one.
@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("there is no chromium on PATH")
    with chromium() as started:
        yield started


@pytest.fixture(scope="session")
def varied(tmp_path_factory):
    return varied_run(tmp_path_factory.mktemp("varied"))


@pytest.fixture
def show(browser):
    """Opens a run's page. The test fails on any console message, uncaught error, dialog or further request."""
    faults, pages = [], []

    def open_page(folder, fragment="", **options):
        address = page_of(folder).as_uri()
        page = browser.new_page(**options)
        pages.append(page)
        page.set_default_timeout(60_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.goto(address + fragment)
        settle(page)
        return page

    open_page.faults = faults
    yield open_page
    for page in pages:
        page.close()
    assert faults == []
