"""`--summary`: one record per metric, in place of one per image."""

from collections.abc import Callable, Sequence

from natadv_cli.options.common import TableOutput
from natadv_cli.output.record_writers import RecordWriter, record_writer
from natadv_core.data.sample import Record
from natadv_core.metrics.summary import Summary

_SHOWN = {
    "metric": "metric",
    "n": "count",
    "mean": "mean",
    "n fooled": "fooled.count",
    "fooled": "fooled.mean",
    "n held": "held.count",
    "held": "held.mean",
    "AUC": "auc",
    "95% interval": "interval",
}


class SummaryWriter(RecordWriter):
    """It takes a record per image, and writes one per metric at the end."""

    def __init__(
        self, table: TableOutput, metrics: Sequence[str], values: Callable[[Record], Record]
    ) -> None:
        self._rows, self._summary, self._values = (
            record_writer(table, _SHOWN),
            Summary(metrics),
            values,
        )

    def write(self, encoded: Record) -> None:
        self._summary.add(encoded, self._values(encoded))

    def close(self) -> None:
        for row in self._summary.rows() if self._summary.count else ():
            self._rows.write(row)
        self._rows.close()
