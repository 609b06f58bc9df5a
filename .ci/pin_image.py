"""Makes an action.yml name a prebuilt image in place of the Dockerfile.

Usage: python3 .ci/pin_image.py action.yml NAME@sha256:DIGEST
"""

import re
import sys
from pathlib import Path


def pin_image(action: Path, image: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9._:/-]*@sha256:[0-9a-f]{64}", image):
        sys.exit(f"{image!r} is not NAME@sha256:DIGEST. A tag can be moved, so a release names the digest.")
    pinned, count = re.subn(r"(?m)^( +image:) Dockerfile$", rf"\1 docker://{image}", action.read_text("utf-8"))
    if count != 1:
        sys.exit(f'{action} must have one line "image: Dockerfile". Release from the default branch.')
    action.write_text(pinned, "utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    pin_image(Path(sys.argv[1]), sys.argv[2])
