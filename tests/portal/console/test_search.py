import pytest
from django.contrib import admin
from django.urls import reverse

from tests.helpers import factories
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.pages import url_of

SEARCH = reverse("admin:search")


def found(client, term):
    lists = client.get(SEARCH, {"q": term}).context["found"]
    return [hit.record for each in lists for hit in each.hits]


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("ガッコウ社", "ｶﾞｯｺｳ"),
        ("ｶﾞｯｺｳ社", "ガッコウ"),
        ("ＡＢＣ第１工業", "abc第1"),
        ("ABC第1工業", "ａｂｃ　第１"),
        ("㈱見本", "（株）"),
        ("100%果汁", "０％"),
    ],
)
def test_lists_and_pickers_ignore_width_and_case(admin_client, stored, typed):
    wanted = factories.AdvertiserFactory(name=stored)
    factories.AdvertiserFactory(name="別の会社")
    picker = {"app_label": "portal", "model_name": "contract", "field_name": "advertiser"}

    listed = admin_client.get(url_of(type(wanted)), {"q": typed}).context["cl"].result_list
    offered = admin_client.get(reverse("admin:autocomplete"), picker | {"term": typed}).json()

    assert list(listed) == [wanted]
    assert [each["id"] for each in offered["results"]] == [str(wanted.pk)]


def test_every_list_can_be_searched(admin_client):
    for model in admin.site._registry:
        response = admin_client.get(url_of(model), {"q": "ｶﾞ １ 'x"}, follow=True)
        assert response.status_code == 200, model


def test_a_name_finds_records_of_every_kind(admin_client):
    contract = factories.ContractFactory(advertiser__name="ミホン工業")
    loop = factories.LoopFactory(name="ﾐﾎﾝ線")
    assert found(admin_client, "ミホン") == [contract.advertiser, contract, loop]


def test_a_single_match_opens_its_page(admin_client):
    loop, invoice = factories.LoopFactory(), issued_invoice()
    assert admin_client.get(SEARCH, {"q": f" {loop.pk} "}).url == url_of(loop)
    assert admin_client.get(SEARCH, {"q": invoice.number}).url == url_of(invoice)


@pytest.mark.django_db
def test_it_finds_only_what_the_user_may_read(client):
    loops = factories.LoopFactory.create_batch(2, name="見本")
    factories.AdvertiserFactory(name="見本")
    client.force_login(factories.UserFactory(permissions=["portal.view_loop"]))
    assert set(found(client, "見本")) == set(loops)


@pytest.mark.parametrize(
    ("term", "said"),
    [("", "Type a name"), ("<b>\0", "matches “&lt;b&gt;”"), ("x" * 201, "at most 200")],
)
def test_it_says_why_nothing_is_shown(admin_client, term, said):
    assert said in admin_client.get(SEARCH, {"q": term}).text


def test_a_renamed_school_is_found_by_its_new_name_and_through_its_placement(admin_client):
    placement = factories.PlacementFactory(code="abc-１")
    school = placement.primary_school
    type(school).objects.filter(pk=school.pk).update(name="ｻﾝﾌﾟﾙ第９小学校")

    assert set(found(admin_client, "サンプル第9")) == {school, placement}
    assert admin_client.get(SEARCH, {"q": "ABC-1"}).url == url_of(placement)
