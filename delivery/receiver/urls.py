from django.urls import path, re_path

from delivery.receiver import views

app_name = "receiver"

urlpatterns = [
    path("deliveries", views.serve, {"name": "deliveries"}, name="deliveries"),
    path("ledger", views.serve, {"name": "ledger"}, name="ledger"),
    path("schools", views.serve, {"name": "schools"}, name="schools"),
    path("plays", views.serve, {"name": "plays"}, name="plays"),
    path("screens", views.serve, {"name": "screens"}, name="screens"),
    re_path(r"^(?P<name>advertisers/[^/]+/metrics)\Z", views.serve),
    # A mistyped address gets a problem document too, not a page meant for people.
    re_path(r"", views.serve, {"name": ""}),
]
