"""Takes the README's picture: the top of a run's report.html, down to the end of a figure. Needs chromium on PATH.

python -m benchmarks.screenshot RUN OUT.png [--dark] [--figures 2] [--section crowd]
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))  # so that it also runs by its path

from tests.html_report.browser import chromium, settle
from tooltrial.records.run_folder import RunFolder
from tooltrial.report.summary.build import summarise
from tooltrial.report.views.html.page import write_html

WIDTH = 1200


def main(run, out, dark, figures, section):
    folder = RunFolder(run)
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        path = Path(scratch, "report.html")
        write_html(folder, summarise(folder), path)
        size, scheme = {"width": WIDTH, "height": 900}, "dark" if dark else "light"
        page = browser.new_page(viewport=size, device_scale_factor=2, color_scheme=scheme)
        page.goto(path.as_uri())
        settle(page)
        shown = page.locator(f"#{section} figure" if section else "figure").all()[:figures]
        top, last = shown[0].bounding_box()["y"] - 24 if section else 0, shown[-1].bounding_box()
        clip = {"x": 0, "y": top, "width": WIDTH, "height": last["y"] + last["height"] + 32 - top}
        page.screenshot(path=out, full_page=True, clip=clip)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("out")
    parser.add_argument("--dark", action="store_true")
    parser.add_argument("--figures", type=int, default=2)
    parser.add_argument("--section", help="start at this section, in place of the top")
    main(**vars(parser.parse_args()))
