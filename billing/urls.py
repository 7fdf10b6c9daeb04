from django.urls import path

from billing.stripe import pay_page
from billing.stripe.webhook import webhook

app_name = "billing"
urlpatterns = [
    path("stripe/webhook", webhook, name="stripe_webhook"),
    path("pay/<slug:token>", pay_page.pay, name="pay"),
    path("pay/<slug:token>/done", pay_page.returned, name="paid"),
]
