"""Compares Keiji's verdict, size and length for each file of a folder with Chromium's.

python -m benchmarks.media_files FOLDER
"""

import base64
import sys
from pathlib import Path

from django.conf import settings
from django.core.files import File
from playwright.sync_api import sync_playwright

from portal.media.inspection import UnusableMediaError, inspect_upload
from tests.helpers.browser import find_chromium

# Width, height and seconds, or null. A video is played to its end, where its length is certain.
SHOW = """async (content) => {
  const bytes = Uint8Array.from(atob(content), (each) => each.charCodeAt(0));
  const src = URL.createObjectURL(new Blob([bytes]));
  const reaches = (element, event) => new Promise((resolve) => {
    element.addEventListener(event, () => resolve(true));
    element.onerror = () => resolve(false);
    setTimeout(resolve, 20000, false);
  });
  const image = Object.assign(new Image(), { src });
  if (await reaches(image, "load")) return [image.naturalWidth, image.naturalHeight, null];
  const video = Object.assign(document.createElement("video"), { src, muted: true });
  video.playbackRate = 16;
  video.play().catch(() => {});
  const plays = (await reaches(video, "ended")) && video.videoWidth;
  return plays ? [video.videoWidth, video.videoHeight, video.duration] : null;
}"""


def difference(path: Path, shown: tuple[int, int, float | None] | None) -> str:
    try:
        with path.open("rb") as file:
            media = inspect_upload(File(file))
    except UnusableMediaError as error:
        return f"Chromium shows it, and Keiji says: {error}" if shown else ""
    if shown is None:
        return "Keiji takes it, and Chromium cannot play it."
    width, height, seconds = shown
    ours = (media.duration_ms or 0) / 1000
    if (width, height) != (media.width, media.height) or abs((seconds or ours) - ours) > 0.1:
        return f"Chromium gives {shown}, and Keiji {media}"
    return ""


def main(folder: Path) -> None:
    settings.configure(USE_I18N=False)
    paths, agreed = sorted(folder.iterdir()), 0
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_chromium(playwright)).new_page()
        for path in paths:
            shown = page.evaluate(SHOW, base64.b64encode(path.read_bytes()).decode())
            if found := difference(path, shown):
                print(f"{path.name}: {found}")
            agreed += not found
    print(f"They agree on {agreed} of {len(paths)} files.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
