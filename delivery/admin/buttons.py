from django.http import HttpRequest

from portal.admin.base import M, ReadOnlyAdmin
from portal.admin.buttons import ButtonAdmin


class RecoveryAdmin(ButtonAdmin[M], ReadOnlyAdmin[M]):
    """Read-only but for its actions, which are also buttons on a record's page."""

    def has_replay_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("delivery.replay_outboxitem")
