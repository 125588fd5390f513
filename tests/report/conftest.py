import pytest

from tests.analysis.studies import command

IDLE = "!document.querySelector('[aria-busy=true]')"


class Report:
    """An open page."""

    def __init__(self, page):
        self.page = page

    def settle(self):
        self.page.wait_for_function(IDLE, polling=20)

    def choose(self, section, **controls):
        for name, option in controls.items():
            self.page.select_option(f'#{section} select[name="{name}"]', label=option)
            self.settle()

    def text(self, selector):
        return self.page.locator(selector).text_content()

    def marks(self, section, kind):
        return self.page.locator(f"#{section} svg .mark-{kind}.role-mark > *").count()

    def save(self, section, kind, figure=0):
        with self.page.expect_download() as download:
            self.page.locator(f"#{section} figure").nth(figure).get_by_role("button", name=kind).click()
        return download.value.path()


@pytest.fixture
def open_report(browser):
    """Writes a directory's report and opens it offline. Any request or console message then fails the test."""
    context, complaints = browser.new_context(offline=True), []
    context.set_default_timeout(60_000)

    def open_(directory, *flags, width=1280):
        assert command("report", directory, *flags) == 0
        page, address = context.new_page(), (directory / "report.html").as_uri()
        page.set_viewport_size({"width": width, "height": 720})
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("request", lambda request: request.url == address or complaints.append(request.url))
        page.goto(address)
        assert not complaints
        report = Report(page)
        report.settle()
        return report

    yield open_
    context.close()
    assert not complaints
