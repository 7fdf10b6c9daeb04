from datetime import date

import pytest
from django import forms
from django.contrib import admin

from portal.admin.fields import DayField, NumberField, TextField, YenField, refuse_unprintable
from tests.helpers import factories
from tests.helpers.pages import submit, url_of


@pytest.mark.parametrize(
    ("field", "value", "spellings"),
    [
        (YenField, 30000, ["30000", "¥30,000", "30,000円", " ￥３０，０００ ", "\\30,000"]),
        (NumberField, 15, ["15", "１５", "\u300015 "]),
        (DayField, date(2027, 4, 1), ["2027/4/1", "２０２７年４月１日", "令和9年4月1日", "R9.4.1"]),
    ],
)
def test_a_field_takes_a_sheets_spellings(field, value, spellings):
    assert {field().clean(typed) for typed in spellings} == {value}


@pytest.mark.parametrize(
    ("field", "typed"),
    [
        (YenField, "30,00"),
        (YenField, "1.5"),
        (YenField, "9" * 5000),
        (NumberField, "¥15"),
        (DayField, "4/1/2027"),
        (DayField, "2027/2/30"),
        (TextField, "a\x1bb"),
    ],
)
def test_a_field_refuses_what_is_unclear(field, typed):
    with pytest.raises(forms.ValidationError):
        field().clean(typed)


def test_a_contracts_page_takes_them_in_its_fees_too(admin_client):
    contract = factories.ContractFactory()
    typed = {"code": "Ｃ－１", "ends_on": "令和30年3月31日", "fees-0-monthly_yen": "３０，０００円"}

    submit(admin_client, url_of(contract), **typed)

    contract.refresh_from_db()
    assert (contract.code, contract.ends_on) == ("C-1", date(2048, 3, 31))
    assert contract.fees.get().monthly_yen == 30000


def our_forms(base=forms.BaseForm):
    for form in base.__subclasses__():
        if form.__module__.startswith(("portal.admin", "delivery.admin", "billing.admin")):
            yield form
        yield from our_forms(form)


def is_plain(field):
    if isinstance(field.widget, forms.HiddenInput | forms.PasswordInput):
        return False
    if isinstance(field, forms.UUIDField):  # A CharField that takes only hexadecimal digits.
        return False
    if isinstance(field, forms.CharField):
        return refuse_unprintable not in field.validators
    return type(field) in {forms.DateField, forms.IntegerField}


def test_no_admin_form_keeps_djangos_plain_fields(rf, admin_user):
    request = rf.get("/")
    request.user = admin_user
    found = [(form, form.declared_fields) for form in our_forms()]
    for pages in admin.site._registry.values():
        if not pages.has_change_permission(request):
            continue
        inlines = [each for each in pages.get_inline_instances(request) if each.can_delete]
        made = [pages.get_form(request), *(each.get_formset(request).form for each in inlines)]
        found += [(form, form.base_fields) for form in made]

    plain = {
        f"{form.__name__}.{name}"
        for form, fields in found
        for name, field in fields.items()
        if is_plain(field)
    }
    assert plain == set()
