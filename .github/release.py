"""The steps of a release that are more than one command. It needs only Python and Helm."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
# What pip, Helm and an image's tag all spell alike.
_TAG = re.compile(r"v((?:(?:0|[1-9][0-9]*)\.){2}(?:0|[1-9][0-9]*))")
_IMAGE = re.compile(r"([a-z0-9][-a-z0-9._:/]*)@(sha256:[0-9a-f]{64})")
_VERSIONS = (
    ("operator/hone/__init__.py", "__version__", r'^__version__ = "(.*)"$'),
    ("charts/hone/Chart.yaml", "version", r'^version: "?(.*?)"?$'),
    ("charts/hone/Chart.yaml", "appVersion", r'^appVersion: "?(.*?)"?$'),
    ("CHANGELOG.md", "the first section", r"^## (.*)$"),
)


def version(tag: str, root: Path = ROOT) -> str:
    """Return the tag's version, or exit with each place that gives another."""
    if not (named := _TAG.fullmatch(tag)):
        sys.exit(f'The tag "{tag}" is not a version. Name it like v1.2.3.')
    faults = []
    for path, what, pattern in _VERSIONS:
        found = re.search(pattern, (root / path).read_text(encoding="utf-8"), re.MULTILINE)
        if not found or found[1] != named[1]:
            faults.append(f"In {path}, {what} is {found[1] if found else 'missing'}, but the tag says {named[1]}.")
    if faults:
        sys.exit("\n".join([*faults, "Make them agree, commit that, and tag the new commit."]))
    return named[1]


def chart(tag: str, image: str, into: Path, root: Path = ROOT) -> None:
    """Package the chart so that it installs this image, by its digest."""
    if not (pinned := _IMAGE.fullmatch(image)):
        sys.exit(f'"{image}" names no digest. Give the image as REPOSITORY@sha256:DIGEST, in lower case.')
    wanted = {"repository": pinned[1], "tag": version(tag, root), "digest": pinned[2]}
    with tempfile.TemporaryDirectory() as folder:
        values = Path(shutil.copytree(root / "charts/hone", Path(folder, "hone")), "values.yaml")
        text = values.read_text(encoding="utf-8")
        # Line by line, since `helm show values` should keep the comments.
        for name, value in wanted.items():
            text, count = re.subn(rf"(?m)^(image:\n(?:  .*\n)*?  {name}:).*", rf'\1 "{value}"', text)
            if count != 1:
                sys.exit(f"charts/hone/values.yaml has no line for image.{name}. Add one.")
        values.write_text(text, encoding="utf-8")
        if subprocess.run(["helm", "package", values.parent, "--destination", into]).returncode:
            sys.exit("Helm could not package the chart.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    steps = parser.add_subparsers(dest="step", required=True)
    steps.add_parser("version", help="print the tag's version, if the project has it too").add_argument("tag")
    packaging = steps.add_parser("chart", help="package the chart for an image")
    packaging.add_argument("tag")
    packaging.add_argument("image", help="REPOSITORY@sha256:DIGEST")
    packaging.add_argument("folder", type=Path)
    given = parser.parse_args()
    if given.step == "version":
        print(version(given.tag))
    else:
        chart(given.tag, given.image, given.folder)
