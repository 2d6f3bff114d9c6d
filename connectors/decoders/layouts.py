"""The layouts that `--layout` names. This is data: `logs.py` reads by it."""

from typing import NamedTuple

_ZONE = (
    r"(?:Z| ?[+-]\d\d:?\d\d|[+-]\d\d\b| [+-](?:0\d|1[0-4])\b"
    r"| (?:UTC|GMT|[CEW]ES?T|BST|MSK|[CEMP][SD]T|[AI]ST|AK[SD]T|[HJK]ST|HKT|SGT|A[CEW][SD]T|NZ[SD]T|SAST)\b)"
)
_ISO = rf"\d{{4}}[-/]\d\d[-/]\d\d[T_\pZ]\d\d:\d\d:\d\d(?:[.,]\d+)?{_ZONE}?"
_BSD = r"[A-Z][a-z]{2}\pZ+\d\d?\pZ\d\d:\d\d:\d\d(?:\.\d+)?(?: (?:19|20)\d\d\b)?"
# As journalctl writes it in other languages. Any word might be a month, so more must show syslog.
_LOCAL_BSD = (
    r"[A-Za-z\x{c0}-\x{4ff}][a-z\x{df}-\x{4ff}]{2,7}\.?\pZ+\d\d?\pZ\d\d:\d\d:\d\d(?:\.\d+)?"
)
_APACHE = r"\d\d[/-][A-Z][a-z]{2}[/-]\d{4}[: ]\d\d:\d\d:\d\d(?:\.\d+)?(?: [+-]\d{4})?"
_KLOG = r"[01]\d[0-3]\d \d\d:\d\d:\d\d(?:\.\d+)?"
_STAMP = f"{_ISO}|{_BSD}|{_APACHE}"
_YEARLESS = r"[01]\d-[0-3]\d \d\d:\d\d:\d\d(?:\.\d+)?"
_LEVELS = "trace|debug|info|notice|warn|warning|error|err|severe|crit|critical|alert|fatal|panic"

#: The first time anywhere in a line is one of these groups.
ANY_TIME = rf"^[IWEF](?P<klog>{_KLOG})|(?P<time>{_STAMP})|^(?P<local>{_LOCAL_BSD}) \S+ \S+: "
#: A line that begins an entry, in a log whose entries begin with a time.
STAMPED = (
    rf"[\[<]?(?:\d+>)?(?:[A-Z][a-z]{{2}} )?(?:{_STAMP}|\d+[-/:.]\d)|[IWEF]{_KLOG}|{_LOCAL_BSD}"
)
#: A line that belongs to the one before it, in any other log.
TRACE = (
    r"\s|Caused by|Traceback |During handling|The above exception|\.\.\. "
    r"|[\w.$]+(?:Exception|Error|Throwable)(?::|\s*$)"
)
#: A level near the start of a plain line: in capitals, in brackets, or named.
LEVEL = (
    rf"^(?:\S+\pZ+){{0,6}}?(?:[\[<]?(?P<a>{_LEVELS.upper()})\b|\[(?:\w+:)?(?P<b>(?i:{_LEVELS})) *\]"
    rf'|(?:level|lvl)="?(?P<c>\w+))'
)


class Layout(NamedTuple):
    #: Any of these, in RE2's syntax, with a named group for each field. With no `message`, the
    #: whole line is that. With no lines, a record is a JSON object that has the keys `marks`.
    lines: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()
    #: Whether the message is a line as a program wrote it, with a layout of its own.
    is_container: bool = False
    #: The fields whose values keep patterns apart.
    apart: tuple[str, ...] = ("level",)


_REST = r"(?P<message>(?s:.*))"
#: The more particular come first.
LAYOUTS = {
    "cri": Layout(
        (rf"^(?P<time>{_ISO}) (?P<stream>stdout|stderr) (?P<tag>[FP])\S* ?{_REST}",),
        is_container=True,
        apart=("level", "status"),
    ),
    "docker": Layout(marks=("log", "stream", "time"), is_container=True, apart=("level", "status")),
    "journald": Layout(marks=("__REALTIME_TIMESTAMP",)),
    "json": Layout(apart=("level", "status")),
    "klog": Layout(
        (rf"^(?P<level>[IWEF])(?P<time>{_KLOG}) +(?P<thread>\d+) (?P<source>[^ \]]+)\] ?{_REST}",)
    ),
    "access": Layout(
        (
            rf'^(?:\S+ )*?(?P<client>\S+) \S+ (?P<user>\S+) \[(?P<time>{_STAMP})\] "(?P<message>'
            r'(?P<method>[^ "]*) ?(?P<path>(?:[^ "\\]|\\.)*))(?:[^"\\]|\\.)*" (?P<status>\d{3})'
            r' (?P<bytes>\S+)(?: "(?P<referrer>(?:[^"\\]|\\.)*)" "(?P<agent>(?:[^"\\]|\\.)*)")?',
        ),
        apart=("status",),
    ),
    "syslog": Layout(
        (
            rf"^<(?P<priority>\d{{1,3}})>1 (?P<time>\S+) (?P<host>\S+) (?P<program>\S+) (?P<pid>\S+) \S+ "
            rf"(?:-|(?:\[(?:[^\]\\]|\\.)*\])+) ?\x{{feff}}?{_REST}",
            # A level in capitals, where the host would be, shows a plain log.
            rf"^(?:<(?P<priority>\d{{1,3}})>)?(?P<time>{_BSD}|{_LOCAL_BSD}|\d{{4}}-\d\d-\d\dT[\d:.]+{_ZONE})\pZ+"
            r"(?P<host>[A-Z\d]*[a-z\d.-][\w.-]*)\pZ+(?P<program>[^\s:\[]+)(?:\[(?P<pid>\d+)\])?:\pZ*"
            + _REST,
        )
    ),
    "plain": Layout(
        (
            rf'^(?:\[?(?i:{_LEVELS}) *\]?:? +|(?:level=\w+ )?(?:t|ts|time|timestamp)="?|<\d+>)?'
            rf"[\[<]?(?:[A-Z][a-z]{{2}} )?(?P<time>{_STAMP}|{_YEARLESS})",
        )
    ),
}
#: What a program may write in a container.
INNER = ("json", "klog", "access")

#: For each field, the keys that JSON logs give it. The first that a record has is taken.
JSON_KEYS = {
    "message": ("message", "msg", "MESSAGE", "Message", "@message", "@m", "@mt", "short_message",
                "textPayload", "log", "event", "text", "body"),
    "time": ("time", "timestamp", "ts", "@timestamp", "__REALTIME_TIMESTAMP", "Timestamp", "@t",
             "datetime", "asctime", "t.$date", "t", "date"),
    "level": ("level", "severity", "levelname", "lvl", "Level", "LogLevel", "@l", "log.level"),
    "priority": ("PRIORITY",),
    "status": ("status", "status_code", "statusCode", "res.statusCode", "http.response.status_code"),
    "trace": ("stack_trace", "stacktrace", "stack", "exception", "exc_info", "@x", "err.stack",
              "error.stack_trace"),
}  # fmt: skip
#: syslog's severities; and the levels that klog writes as letters, and pino and bunyan as numbers.
SEVERITIES = ("EMERG", "ALERT", "CRIT", "ERROR", "WARNING", "NOTICE", "INFO", "DEBUG")
LEVEL_CODES = {"I": "INFO", "W": "WARNING", "E": "ERROR", "F": "FATAL", "10": "TRACE", "20": "DEBUG",
               "30": "INFO", "40": "WARNING", "50": "ERROR", "60": "FATAL"}  # fmt: skip
