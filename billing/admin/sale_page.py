"""One page for a sale: the advertiser, the period, the schools, the price, and out goes a quote."""

import hashlib
from datetime import date, timedelta
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.widgets import AutocompleteSelect
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.template.defaultfilters import floatformat
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.documents.issuing import IssuerError, sound_issuer
from billing.documents.wording import yen
from billing.invoicing.calendar import add_months, next_year_end
from billing.models import Quote
from billing.quotes.mail import order_addresses
from billing.quotes.offering import Sale, doubts_before, sell
from portal.admin.actions import add_refusal
from portal.admin.fields import AddressField, DayField, NumberField, TextField, TicksField, YenField
from portal.admin.summaries import contract_in_query
from portal.console.display import name_some, record_url
from portal.db.spellings import fold, for_scripts
from portal.db_errors import DATABASE_ERRORS
from portal.formats.dates import day_text
from portal.models import Advertiser, Category, Contract, School, Veto
from portal.models.contracts import BillingCycle, BillingTiming
from portal.models.rotation_rule import HOLD_DAYS
from portal.sales import offers
from portal.sales.offers import CannotOfferError, Place, Slot

TO_SELL = (
    "billing.add_quote",
    "portal.add_advertiser",
    "portal.add_contact",
    "portal.add_contract",
    "portal.change_contract",
    "portal.add_placement",
    "portal.change_placement",
    "portal.view_school",
    "portal.view_loop",
)
# What a contract's price column holds.
MOST_YEN = 2**31 - 1
LONGEST_PERIOD = timedelta(days=3653)


class SlotForm(forms.Form):
    starts_on = DayField(label=_("First day"))
    ends_on = DayField(label=_("Last day"))
    seconds = NumberField(label=_("Seconds"), min_value=1, max_value=300)

    def clean(self) -> None:
        super().clean()
        first, last = self.cleaned_data.get("starts_on"), self.cleaned_data.get("ends_on")
        if not (first and last):
            return
        if last < first:
            self.add_error("ends_on", _("The last day cannot be before the first day."))
        elif last < timezone.localdate():
            self.add_error("ends_on", _("That day has passed."))
        elif last - min(first, timezone.localdate()) > LONGEST_PERIOD:
            self.add_error("ends_on", _("That is over ten years. Check both years."))

    @property
    def slot(self) -> Slot | None:
        """None while one of its three fields is wrong."""
        names = SlotForm.base_fields
        if not all(name in self.cleaned_data for name in names):
            return None
        return Slot(**{name: self.cleaned_data[name] for name in names})


class SaleForm(SlotForm):
    advertiser = forms.ModelChoiceField(
        Advertiser.objects.all(),
        label=_("One that you have"),
        required=False,
        widget=AutocompleteSelect(Contract._meta.get_field("advertiser"), admin.site),
    )
    name = TextField(label=_("Or a new one's company name"), max_length=200, required=False)
    category = forms.ModelChoiceField(Category.objects.all(), label=_("Category"), required=False)
    through_agency = forms.BooleanField(required=False, initial=True)
    contact_name = TextField(label=_("Contact's name"), max_length=100, required=False)
    contact_email = AddressField(
        label=_("Contact's mail address"),
        max_length=254,
        required=False,
    )
    places = TicksField(required=False)
    price = YenField(label=_("Price before tax"), min_value=0, max_value=MOST_YEN, required=False)
    priced = forms.ChoiceField(
        label=_("The price is"),
        choices=[("total", _("For the whole period")), ("monthly", _("For each month"))],
    )
    # The list price that the page showed, so that nobody mails a total which they did not see.
    seen_yen = forms.IntegerField(required=False, widget=forms.HiddenInput)
    # Names the doubts that were shown, so that a new one is asked about too.
    meant = forms.CharField(required=False, widget=forms.HiddenInput)
    billing_cycle = forms.TypedChoiceField(
        label=_("Billing cycle"), choices=BillingCycle, coerce=int
    )
    billing_timing = forms.ChoiceField(label=_("Billing timing"), choices=BillingTiming)
    valid_until = DayField(
        label=_("Hold the seconds until"),
        required=False,
        help_text=_("If empty: for 14 days, or until the day before it starts if that is sooner."),
    )
    note = TextField(
        label=_("Note on the quote"),
        max_length=500,
        required=False,
        widget=forms.Textarea({"rows": 2}),
    )

    def __init__(self, data: Any, *, initial: dict[str, Any], revises: Contract | None) -> None:
        super().__init__(data, initial=initial)
        self.revises, self.today = revises, timezone.localdate()
        self.fields["price"].widget.attrs.pop("autocomplete")  # Or going back would empty it.
        if revises:
            for name in ("advertiser", "name", "category", "through_agency"):
                del self.fields[name]

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name and self.cleaned_data.get("advertiser"):
            raise forms.ValidationError(_("Choose an advertiser or name a new one, but not both."))
        if name and (known := Advertiser.objects.filter(folded_name=fold(name).upper()).first()):
            exists = _("%(advertiser)s exists already. Choose it instead of adding it again.")
            raise forms.ValidationError(exists % {"advertiser": known})
        return name

    def clean(self) -> None:
        super().clean()
        answers = self.cleaned_data
        if not (self.revises or answers.get("advertiser") or answers.get("name", True)):
            self.add_error("advertiser", _("Choose an advertiser, or name a new one."))
        if answers.get("contact_name") and not answers.get("contact_email", True):
            self.add_error("contact_email", _("Give the contact's mail address too."))
        if (slot := self.slot) and not self.errors:
            answers["places"] = self._chosen(slot)
            if answers["price"] is None:
                answers["price"] = self._list_total(slot, answers["places"])

    def _chosen(self, slot: Slot) -> list[Place]:
        keys = self.cleaned_data["places"]
        chosen = [place for place in _places(slot, self.revises) if place.key in keys]
        if not keys:
            raise forms.ValidationError(_("Tick at least one school or loop."))
        if len(chosen) < len(keys):
            raise forms.ValidationError(_("A ticked school or loop is no longer for sale."))
        if closed := [place.record.name for place in chosen if not place.schools]:
            no_ads = _("These take no ads on the first day: %(names)s.")
            raise forms.ValidationError(no_ads % {"names": name_some(closed)})
        return offers.without_repeats(chosen)

    def _list_total(self, slot: Slot, places: list[Place]) -> int:
        total = offers.list_total(places, slot, monthly=self.cleaned_data["priced"] == "monthly")
        if total is None:
            unpriced = [place.record.name for place in places if place.list_price_yen is None]
            missing = _("Enter the price, since these have no list price: %(names)s.")
            raise forms.ValidationError({"price": missing % {"names": name_some(unpriced)}})
        if self.cleaned_data["seen_yen"] not in (None, total):
            changed = _("The list price is now %(yen)s. Check it, and save again.")
            raise forms.ValidationError({"price": changed % {"yen": yen(total)}})
        return total

    def sale(self) -> Sale:
        answers, slot = self.cleaned_data, self.slot
        assert slot
        advertiser = self.revises.advertiser if self.revises else answers["advertiser"]
        as_typed = ("contact_name", "contact_email", "places", "billing_cycle", "billing_timing")
        return Sale(
            advertiser=advertiser or Advertiser(name=answers["name"], category=answers["category"]),
            billed_like=_last_by_agency(advertiser) if answers.get("through_agency") else None,
            slot=slot,
            yen=answers["price"],
            monthly=answers["priced"] == "monthly",
            valid_until=answers["valid_until"]
            or usual_validity(slot.starts_on, slot.ends_on, today=self.today),
            note=answers["note"],
            **{name: answers[name] for name in as_typed},
        )


def _places(slot: Slot, revises: Contract | None) -> list[Place]:
    own = revises.pk if revises else None
    return offers.places_for_sale(slot, today=timezone.localdate(), for_contract=own)


def usual_validity(starts_on: date, ends_on: date | None, *, today: date) -> date:
    """An answer after the first day would be billed for days on which nothing ran."""
    last = starts_on - timedelta(days=1) if starts_on > today else ends_on or date.max
    return min(today + timedelta(days=HOLD_DAYS), last)


def sale_view(request: Any) -> HttpResponse:
    if not request.user.has_perms(TO_SELL):
        raise PermissionDenied
    revises, today = contract_in_query(request), timezone.localdate()
    if revises and (obstacle := offers.obstacle_to_revising(revises)):
        messages.error(request, obstacle)
        return HttpResponseRedirect(record_url(Contract, revises.pk))
    initial = _usual(today) | (_as_offered(revises, today) if revises else _for_advertiser(request))
    form = SaleForm(request.POST or None, initial=initial, revises=revises)
    doubts = list(doubts_before(form.sale(), today=today)) if form.is_valid() else []
    meant = hashlib.sha256(repr(doubts).encode()).hexdigest()
    if form.is_valid() and (not doubts or form.cleaned_data["meant"] == meant):
        mail = "mail" in request.POST
        try:
            quote, unmailed = sell(
                form.sale(), mail=mail, revises=revises, today=today, by=request.user
            )
        except CannotOfferError as error:
            form.add_error(None, str(error))
        except DATABASE_ERRORS as error:
            add_refusal(form, error)
        else:
            _say_what_was_made(request, quote, mail=mail, unmailed=unmailed)
            return HttpResponseRedirect(record_url(Quote, quote.pk))
    slot = form.slot if form.is_bound else None
    slot = slot or Slot(**{name: initial[name] for name in SlotForm.base_fields})
    return _page(request, form, slot, doubts=doubts, meant=meant)


def room_view(request: HttpRequest) -> HttpResponse:
    """For the page's script, when the period, the seconds or the advertiser is changed."""
    if not request.user.has_perms(TO_SELL):
        raise PermissionDenied
    form, revises = SlotForm(request.GET), contract_in_query(request)
    form.full_clean()
    answer: dict[str, Any] = {"terms": {}, "agency": "", "recipients": "", "places": None}
    if slot := form.slot:
        answer["places"] = {place.key: _facts(place, slot) for place in _places(slot, revises)}
    terms = _for_advertiser(request)
    if advertiser := terms.pop("advertiser", None):
        by_agency = _last_by_agency(advertiser)
        agency = by_agency.billed_to if by_agency and request.GET.get("through_agency") else None
        answer |= {
            "terms": terms,
            "agency": _agency_words(by_agency),
            "recipients": _recipients(agency or advertiser),
        }
    return JsonResponse(answer)


def _usual(today: date) -> dict[str, Any]:
    """From the first month that leaves time to answer, to the end of that school year."""
    first = add_months(today + timedelta(days=HOLD_DAYS), 1)
    return {
        "starts_on": first,
        "ends_on": next_year_end(first),
        "seconds": offers.LIST_PRICE_SECONDS,
    }


def _for_advertiser(request: HttpRequest) -> dict[str, Any]:
    try:
        advertiser = SaleForm.base_fields["advertiser"].clean(request.GET.get("advertiser"))
    except forms.ValidationError:
        return {}
    return {"advertiser": advertiser, **_last_terms(advertiser)} if advertiser else {}


def _last_terms(advertiser: Advertiser) -> dict[str, Any]:
    terms = advertiser.contracts.order_by("-starts_on").values("billing_cycle", "billing_timing")
    return dict(terms.first() or {})


def _last_by_agency(advertiser: Advertiser | None) -> Contract | None:
    """Its last contract, if an agency pays for that."""
    last = advertiser.contracts.order_by("-starts_on").first() if advertiser else None
    return last if last and last.billed_to_id else None


def _agency_words(last: Contract | None) -> str:
    if not (last and last.billed_to):
        return ""
    words = {"agency": last.billed_to.name, "percent": floatformat(last.commission or 0, -2)}
    return gettext("Quote and bill it to %(agency)s less %(percent)s%%, as last time") % words


def _as_offered(contract: Contract, today: date) -> dict[str, Any]:
    placements = list(offers.offered_placements(contract).with_names())
    fee, quote = contract.fees.first(), contract.quotes.first()
    loops = [each.loop_id for each in placements if each.loop_id]
    vetoed = set(Veto.objects.filter(placement__in=placements).values_list("school", flat=True))
    schools = {school.pk for each in placements for school in each.own_schools} - vetoed
    monthly = contract.total_yen is None
    return {
        "starts_on": contract.starts_on,
        "ends_on": contract.ends_on,
        "seconds": placements[0].seconds if placements else offers.LIST_PRICE_SECONDS,
        "places": {str(pk) for pk in (*loops, *schools)},
        "price": (fee and fee.monthly_yen) if monthly else contract.total_yen,
        "priced": "monthly" if monthly else "total",
        "billing_cycle": contract.billing_cycle,
        "billing_timing": contract.billing_timing,
        "valid_until": quote.valid_until if quote and quote.valid_until >= today else None,
        "note": quote.offer["note"] if quote else "",
    }


def _recipients(payer: Advertiser) -> str:
    if not (addresses := order_addresses(payer)):
        return gettext("It has no contact for orders yet.")
    goes = (
        gettext("The quote goes to %(addresses)s, and to any contact that you add here.")
        if payer.contacts.filter(places_orders=True).exists()
        else gettext("The quote goes to %(addresses)s, unless you add a contact here.")
    )
    return goes % {"addresses": name_some(addresses)}


def _facts(place: Place, slot: Slot) -> dict[str, Any]:
    """What a row shows, by the page and by its script alike."""
    remark = ""
    if not place.schools:
        remark = gettext("Takes no ads then")
    elif place.free is not None and place.free < slot.seconds:
        remark = gettext("Too few seconds")
    elif place.stops_on <= slot.ends_on:
        last_day = day_text(place.stops_on - timedelta(days=1))
        remark = gettext("Takes ads only until %(day)s") % {"day": last_day}
    return {
        "free": place.free,
        "remark": remark,
        "schools": [str(school.pk) for school in place.schools] if place.is_loop else [],
        "total": slot.price(place.list_price_yen, monthly=False),
        "monthly": slot.price(place.list_price_yen, monthly=True),
    }


def _say_what_was_made(request: HttpRequest, quote: Quote, *, mail: bool, unmailed: str) -> None:
    made = gettext("Quote %(number)s was made, and its seconds are held until %(day)s.")
    messages.success(request, made % {"number": quote, "day": day_text(quote.valid_until)})
    if mail and unmailed:
        messages.warning(request, gettext("It was not mailed. %(why)s") % {"why": unmailed})
    for doubt in offers.doubts_about(quote.contract):
        messages.warning(request, doubt)


def _choices_among(schools: list[School], field: str) -> list[tuple[Any, str]]:
    one_of_each = {getattr(school, field): school for school in schools}
    return sorted(
        (value, getattr(school, f"get_{field}_display")())
        for value, school in one_of_each.items()
        if value
    )


def _page(request: HttpRequest, form: SaleForm, slot: Slot, **page: Any) -> HttpResponse:
    places, revises = _places(slot, form.revises), form.revises
    facts = {place.key: _facts(place, slot) for place in places}
    schools = [place.record for place in places if isinstance(place.record, School)]
    context = {
        **admin.site.each_context(request),
        "title": gettext("Change the offer") if revises else gettext("New sale"),
        **page,
        "opts": Quote._meta,
        "spellings": for_scripts(),
        "form": form,
        "media": admin.site.get_model_admin(Quote).media + form.media,
        "revises": revises,
        "recipients": _recipients(revises.billed_to or revises.advertiser) if revises else "",
        "rows": [(place, facts[place.key]) for place in places],
        "facts": facts,
        "ticked": form["places"].value() or (),
        "prefectures": _choices_among(schools, "prefecture"),
        "kinds": _choices_among(schools, "kind"),
    }
    try:
        sound_issuer()
    except IssuerError as error:
        context["issuer_problem"] = str(error)
    return TemplateResponse(request, "admin/billing/quote/sale.html", context)
