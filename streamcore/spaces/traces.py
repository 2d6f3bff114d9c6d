"""A stack trace, cut down to what it is known by: its exception, root cause and top frames."""

import re
from itertools import groupby

#: As Java, .NET and JavaScript write one, innermost first; or as Python does, innermost last.
FRAME = re.compile(r'\s+(?:at |(File "))')
_TOP_FRAMES = 3


def gist(message: str) -> str:
    r"""Any other message stays as it is.

    >>> frames = "".join(f"\n at f{depth}" for depth in range(70))
    >>> gist(f"Outer{frames}\nCaused by: Middle{frames}\nCaused by: Root\n at g\n ... 70 more")
    'Outer\n at f0\n at f1\n at f2\nCaused by: Root\n at g'
    """
    lines = message.split("\n")
    if not (first := next(filter(None, map(FRAME.match, lines[1:])), None)):
        return message
    start = lines.index(first.string, 1)
    # The other indented lines quote code, or count the frames that were left out.
    telling = (line for line in lines[start:] if FRAME.match(line) or line[:1].strip())
    runs = [list(run) for _, run in groupby(telling, lambda line: bool(FRAME.match(line)))]
    is_python, last = bool(first[1]), (len(runs) - 1) // 2 * 2
    top = slice(-_TOP_FRAMES, None) if is_python else slice(_TOP_FRAMES)
    kept = [*lines[:start], *runs[0][top]]
    if last:
        kept += [*runs[1 if is_python else last - 1], *runs[last][top]]
    return "\n".join(kept + (runs[-1] if len(runs) > last + 1 else []))
