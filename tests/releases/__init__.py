"""What each release wrote and answered, in a folder named after its commit. See docs/formats.md."""

from pathlib import Path

HERE = Path(__file__).parent
RELEASES = sorted(path.parent for path in HERE.glob("*/surface.txt"))
