"""Changes, as users hold them."""

from typing import Any

from ..tables import inert
from .wording import changes_lines


class Changes(list[dict[str, Any]]):
    """A dict for each change. The list is also empty when the samples could not tell."""

    @classmethod
    def of(cls, report: dict[str, Any]) -> "Changes":
        changes = cls(report["changes"])
        vars(changes).update({name: value for name, value in report.items() if name != "changes"})
        return changes

    #: False if the samples were too thin to tell, or the stream has not reached the range.
    comparable = True
    warnings: list[str]
    #: The field values that account for the differences, best first.
    causes: list[dict[str, Any]]

    def to_dict(self) -> dict[str, Any]:
        """What `streamcore changes --json` prints."""
        return {"changes": [dict(each) for each in self], **vars(self)}

    def __str__(self) -> str:
        """What the command prints."""
        if "range" not in vars(self):
            return "\n".join(inert(each["summary"]) for each in self) or "[]"
        return "\n".join(changes_lines(self.to_dict()))
