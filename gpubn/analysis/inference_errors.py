"""The two ways in which exact inference refuses a question."""

from gpubn.support.values import format_bytes


class CaseError(ValueError):
    """One network has no answer for one row of evidence.

    A caller that knows more changes the attributes as the error passes, and the message follows.
    """

    def __init__(self, network: int, row: int) -> None:
        self.network, self.row = network, row
        self.network_shown, self.has_rows = f"network {network}", True

    @property
    def _in_row(self) -> str:
        return f" in row {self.row}" * self.has_rows


class ImpossibleEvidenceError(CaseError):
    """A row of evidence has probability 0.

    `network` is the network's index in its batch, and `row` is the row's number.
    """

    def __str__(self) -> str:
        where = self.network_shown
        return f"the evidence{self._in_row} is impossible in {where}: its probability is 0"


class TooWideError(CaseError):
    """Answering for one `row` of evidence would take too much memory.

    `network` is an index in the batch. `width` is the induced width of what the question leaves of
    that network. `free_bytes` is at most 64 GiB, which is all that one row can use, and
    `needed_bytes` stops at about 10^300, so that it converts to a float.
    """

    def __init__(
        self, network: int, row: int, width: int, needed_bytes: int, free_bytes: int
    ) -> None:
        super().__init__(network, row)
        self.width, self.needed_bytes, self.free_bytes = width, needed_bytes, free_bytes

    def __str__(self) -> str:
        return (
            f"{self.network_shown} is too wide for exact inference{self._in_row}: at width "
            f"{self.width:,} it needs {format_bytes(self.needed_bytes)}, and "
            f"{format_bytes(self.free_bytes)} can be used; observe more nodes, ask about fewer, or "
            "draw narrower networks with max_width (--max-width)"
        )
