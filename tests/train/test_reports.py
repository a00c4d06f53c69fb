def test_training_report_is_self_contained(edge_run, browser):
    page, urls = browser.new_page(), []
    page.on("request", lambda request: urls.append(request.url))
    page.goto((edge_run / "report.html").as_uri())
    assert page.locator("h2").count() == 5
    assert "precision" in page.inner_text("body")
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 7 and all(widths)
    assert not [url for url in urls if url.startswith("http")]
