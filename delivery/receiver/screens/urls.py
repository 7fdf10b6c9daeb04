from django.urls import path

from delivery.receiver.screens import player, views

app_name = "screen"

urlpatterns = [
    path("<slug:token>/", player.page, name="player"),
    path("<slug:token>/worker.js", player.worker, name="worker"),
    path("<slug:token>/playlist", views.get_playlist, name="playlist"),
    path("<slug:token>/plays", views.post_plays, name="plays"),
]
