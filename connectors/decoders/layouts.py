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
#: The fields that say where a line came from. A layout keeps them without being asked.
ORIGINS = "host", "program", "service", "client"


class Layout(NamedTuple):
    #: Any of these, in RE2's syntax, with a named group for each field. With no `message`, the
    #: whole line is that. With no lines, a record is a JSON object that has the keys `marks`;
    #: but `logfmt` and `plain` go by a line's shape.
    lines: tuple[str, ...] = ()
    #: More, which too many other logs would fit for them to show the layout.
    others: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()
    #: Whether the message is a line as a program wrote it, with a layout of its own.
    is_container: bool = False
    #: The fields whose values keep patterns apart.
    apart: tuple[str, ...] = ("level",)


_REST = r"(?P<message>(?s:.*))"
_SYSLOG_TIME = rf"(?P<time>{_BSD}|{_LOCAL_BSD}|\d{{4}}-\d\d-\d\dT[\d:.]+{_ZONE})\pZ+"
_TAG = r"(?P<program>[^\s:\[]+)(?:\[(?P<pid>\d+)\])?:\pZ*"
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
            # AWS's load balancers.
            rf"^(?:[a-z\d]+ )?(?P<time>{_ISO}) (?P<service>\S+) (?P<client>\S+):\d+ (?P<target>\S+) "
            r"\S+ (?P<seconds>\S+) \S+ (?P<status>\d{3}|-) \S+ \S+ (?P<bytes>\S+) "
            r'"(?P<method>\S+) (?:\w+://(?P<host>[^/ :]*)[^/ ]*)?(?P<path>\S*)[^"]*"'
            r'(?: "(?P<agent>(?:[^"\\]|\\.)*)")?',
        ),
        apart=("status",),
    ),
    "syslog": Layout(
        (
            rf"^<(?P<priority>\d{{1,3}})>1 (?P<time>\S+) (?P<host>\S+) (?P<program>\S+) (?P<pid>\S+) \S+ "
            rf"(?:-|(?:\[(?:[^\]\\]|\\.)*\])+) ?\x{{feff}}?{_REST}",
            rf"^<(?P<priority>\d{{1,3}})>{_SYSLOG_TIME}(?P<host>[\w.-]+)\pZ+(?:{_TAG})?{_REST}",
            rf"^{_SYSLOG_TIME}(?P<host>[\w.-]+)\pZ+{_TAG}{_REST}",
        ),
        others=(rf"^(?P<time>{_BSD})\pZ+(?P<host>[\w.-]+)\pZ+{_REST}",),
    ),
    "mysql": Layout(
        (
            r"^(?:# Time: .*\n)?# User@Host: (?P<user>[^\[ ]*)\S* @ *(?:\S+ \[\]|\S* ?\[(?P<client>.*?)\]).*\n"
            r"(?:#.*\n)*?# Query_time: (?P<query_time>\S+) +Lock_time: (?P<lock_time>\S+) +"
            r"Rows_sent: (?P<rows_sent>\d+) +Rows_examined: (?P<rows_examined>\d+).*\n(?:#.*\n)*"
            rf"(?:use \S+;\n)?SET (?:.*,)?timestamp=(?P<time>[\d.]+);\n{_REST}",
        ),
    ),
    "logfmt": Layout(apart=("level", "status")),
    "plain": Layout(),
}
#: What a program may write in a container.
INNER = ("json", "klog", "access", "logfmt")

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
    "error": ("error", "err", "Error", "error.message", "err.message", "error_message", "errorMessage"),
    "method": ("method", "http_method", "request_method", "req.method", "http.method",
               "http.request.method"),
    "path": ("path", "uri", "url", "request_uri", "req.url", "url.path", "http.target", "http.route",
             "route"),
    "host": ("host", "hostname", "host.name", "_HOSTNAME"),
    "program": ("program", "appname", "SYSLOG_IDENTIFIER", "_COMM"),
    "service": ("service", "service.name", "service_name", "app"),
}  # fmt: skip
#: syslog's severities; and the levels that klog writes as letters, and pino and bunyan as numbers.
SEVERITIES = ("EMERG", "ALERT", "CRIT", "ERROR", "WARNING", "NOTICE", "INFO", "DEBUG")
LEVEL_CODES = {"I": "INFO", "W": "WARNING", "E": "ERROR", "F": "FATAL", "10": "TRACE", "20": "DEBUG",
               "30": "INFO", "40": "WARNING", "50": "ERROR", "60": "FATAL"}  # fmt: skip
