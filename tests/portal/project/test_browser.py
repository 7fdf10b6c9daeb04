def test_the_admin_loads_in_chromium_with_its_stylesheets(admin_page, django_user_model):
    failed = []
    admin_page.on("response", lambda answer: answer.status >= 400 and failed.append(answer.url))

    admin_page.goto("/")

    assert admin_page.url.endswith("/admin/")
    assert django_user_model.objects.get().last_login is not None
    assert admin_page.evaluate("document.styleSheets[0].cssRules.length") > 0
    assert [url for url in failed if not url.endswith("favicon.ico")] == []
