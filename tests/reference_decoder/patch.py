"""What a tile's stream says of one patch."""


class Patch:
    """Everything starts at 0, so a new patch also serves as the blank neighbour."""

    def __init__(self, y=0, x=0):
        self.y, self.x = y, x  # The top left cell, counted within the tile.
        self.tall = self.wide = self.coarseness = 0
        self.chroma_from_luma, self.last_diagonal, self.activity, self.mean_grade, self.residual = (
            [0] * 3 for _ in range(5)
        )
        self.spectrum = [[0] * 64 for _ in range(3)]
        self.levels = [{} for _ in range(3)]  # For each plane, the levels other than 0, by (i, j).

    @property
    def shape(self):
        return 4 * self.tall + self.wide

    @property
    def h(self):
        return 8 << self.tall

    @property
    def w(self):
        return 8 << self.wide

    @property
    def rows(self):
        return range(self.y, self.y + 2**self.tall)

    @property
    def columns(self):
        return range(self.x, self.x + 2**self.wide)

    @property
    def factor(self):
        return 2 ** (self.coarseness / 4)
