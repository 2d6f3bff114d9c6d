"""What is printed."""

import io
import sys
import threading

from streamcore.cli.terminal import say, warn


def test_a_line_stays_whole_when_another_thread_speaks_meanwhile(monkeypatch):
    class Interrupted(io.StringIO):
        def write(self, text):
            count = super().write(text)
            if text.startswith("serving"):
                (other := threading.Thread(target=warn, args=["reading has stopped"])).start()
                other.join()
            return count

    monkeypatch.setattr(sys, "stderr", Interrupted())
    say("serving at http://127.0.0.1:1/")
    assert sys.stderr.getvalue() == "serving at http://127.0.0.1:1/\nwarning: reading has stopped\n"
