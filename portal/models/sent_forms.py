from django.db import models
from django.utils import timezone


class SentForm(models.Model):
    """A form that saved something, and how it was answered. See `portal.console.sent_twice`."""

    digest = models.CharField(max_length=64, primary_key=True)
    sent_at = models.DateTimeField(default=timezone.now, db_index=True)
    # Null while it is being carried out, and for good if that was cut off.
    answer = models.JSONField(null=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.digest
