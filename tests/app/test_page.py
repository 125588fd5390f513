from playwright.sync_api import expect


def test_the_tabs_switch_and_the_page_says_when_the_app_is_gone(start_app, open_page):
    app = start_app()
    page = open_page(app)
    expect(page.get_by_role("tab", selected=True)).to_have_text("Watch")
    page.get_by_role("tab", name="Results").click()
    expect(page.get_by_role("tab", selected=True)).to_have_text("Results")
    assert page.evaluate("document.documentElement.scrollWidth") <= 1366

    assert app.stop() == 0
    page.get_by_role("alert").filter(has_text="This page has lost the app").wait_for()
