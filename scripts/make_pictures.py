"""Make the pictures of the demo's pages that the README and the manual show.

    python scripts/make_pictures.py [DEMO_FOLDER]

Without a folder, this runs `voxgauge demo` in a temporary one. A folder must be one that
`voxgauge demo --out-dir` wrote. The script needs Playwright (the dev extra), and chromium on PATH.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

IMAGES = Path(__file__).parents[1] / "docs" / "images"
WIDTH = 1200
SCALE = 1.5  # pixels of the picture for each pixel of the page
MARGIN = 10  # pixels under the last element in the picture
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]


def save_picture(page: Page, last_element: str, name: str) -> None:
    """Save the page from its top to the bottom of the element that this selector finds."""
    box = page.locator(last_element).bounding_box()
    assert box, f"The page does not show {last_element}."
    area = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + MARGIN}
    page.screenshot(path=IMAGES / name, full_page=True, clip=area)
    print(f"Wrote {IMAGES / name}")


def make_pictures(demo: Path, chromium: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=SCALE)

        page.goto((demo / "faulty_quick" / "report.html").as_uri())
        # The charts are hidden, so that the verdict and the first items fit in one picture.
        page.add_style_tag(content="#figures, #terms { display: none; }")
        save_picture(page, ".item >> nth=1", "report.png")

        page.goto((demo / "comparison.html").as_uri())
        save_picture(page, "#leaderboard", "comparison.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("demo", nargs="?", type=Path, help="a folder that `voxgauge demo` wrote")
    demo = parser.parse_args().demo
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        sys.exit("There is no chromium on PATH. Install it, and run this script again.")
    with tempfile.TemporaryDirectory() as temporary:
        if demo is None:
            demo = Path(temporary) / "demo"
            command = [sys.executable, "-m", "voxgauge", "demo", "--out-dir", str(demo)]
            subprocess.run(command, check=True)
        make_pictures(demo.resolve(), chromium)


if __name__ == "__main__":
    main()
