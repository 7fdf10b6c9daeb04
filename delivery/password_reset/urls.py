from django.urls import path

from delivery.password_reset import views

urlpatterns = [
    path("", views.Ask.as_view(), name="admin_password_reset"),
    path("sent/", views.Asked.as_view(), name="password_reset_done"),
    path("done/", views.Chosen.as_view(), name="password_reset_complete"),
    path("<uidb64>/<token>/", views.Choose.as_view(), name="password_reset_confirm"),
]
