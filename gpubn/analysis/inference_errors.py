"""The two ways in which exact inference refuses a question."""


class ImpossibleEvidenceError(ValueError):
    """A row of evidence has probability 0.

    `network` is the network's place in its batch, and `row` is the row's number.
    """

    def __init__(self, network: int, row: int, message: str | None = None) -> None:
        super().__init__(network, row, message)
        self.network, self.row, self._message = network, row, message

    def __str__(self) -> str:
        plain = f"row {self.row} of the evidence is impossible in network {self.network}"
        return self._message or plain


class TooWideError(ValueError):
    """Answering for one `row` of evidence would take too much memory.

    `network` is a place in the batch. `width` is the induced width of what the question leaves of
    that network. `free_bytes` is at most 64 GiB, which is all that one row can use, and
    `needed_bytes` stops at about 10^300, so that it converts to a float.
    """

    def __init__(
        self,
        network: int,
        row: int,
        width: int,
        needed_bytes: int,
        free_bytes: int,
        message: str | None = None,
    ) -> None:
        super().__init__(network, row, width, needed_bytes, free_bytes, message)
        self.network, self.row, self.width, self._message = network, row, width, message
        self.needed_bytes, self.free_bytes = needed_bytes, free_bytes

    def __str__(self) -> str:
        return self._message or (
            f"network {self.network} is too wide to solve: row {self.row} of the evidence leaves "
            f"an induced width of {self.width:,}"
        )
