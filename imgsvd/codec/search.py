from imgsvd.errors import Error


class TargetError(Error):
    """A size or a PSNR that cannot be met. `reachable` is the nearest that can."""

    def __init__(self, message: str, reachable: float) -> None:
        super().__init__(message)
        self.reachable = reachable
