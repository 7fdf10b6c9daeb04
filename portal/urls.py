from django.urls import re_path

from portal.media_inspection import CONTENT_TYPES
from portal.media_views import creative_file

_EXTENSIONS = "|".join(CONTENT_TYPES)

urlpatterns = [
    re_path(
        rf"^media/creatives/(?P<digest>[0-9a-f]{{64}})\.(?P<extension>{_EXTENSIONS})\Z",
        creative_file,
        name="creative_file",
    ),
]
