from django.urls import path

from delivery.monitoring import views

urlpatterns = [
    path("health", views.health, name="health"),
    path("health/checks", views.health_checks, name="health_checks"),
    path("metrics", views.metrics, name="metrics"),
]
