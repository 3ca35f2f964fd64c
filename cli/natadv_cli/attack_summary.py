"""The line that tells a person how a batch of attacks went."""

from collections import Counter

from natadv_cli import console
from natadv_core.sample import Sample


class AttackSummary:
    def __init__(self) -> None:
        self._statuses: list[str] = []

    def counted(self, result: Sample) -> Sample:
        self._statuses.append(result.record["attack"]["status"])
        return result

    def show(self) -> None:
        if counts := Counter(self._statuses):
            tried, wrong = counts["fooled"] + counts["held"], counts["already_wrong"]
            aside = f"; {wrong} more misread when clean" if wrong else ""
            console.remark(f"fooled {counts['fooled']} of {tried}{aside}")
