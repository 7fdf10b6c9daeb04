from django.urls import path

from delivery.receiver.screens import views

app_name = "screen"

urlpatterns = [
    path("<slug:token>/playlist", views.get_playlist, name="playlist"),
    path("<slug:token>/plays", views.post_plays, name="plays"),
]
