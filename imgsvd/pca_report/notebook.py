"""`imgsvd.pca`: principal components that can draw themselves. Matplotlib is loaded only for a figure."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from imgsvd.errors import Error, UsageError
from imgsvd.linalg.pca import Fit
from imgsvd.linalg.pca import pca as fit_components
from imgsvd.pca_report.results import eigenvalue_sheet, group_rows, percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TITLE = "PCA"
_MOST_ROWS = 10


@dataclass(frozen=True, eq=False)
class Components(Fit):
    """A `Fit` that knows its variables' names. A notebook shows its eigenvalues, scree plot and biplot.

    Example:
        >>> pca([[1, 1], [1, 3], [2, 3]], names=["height", "weight"]).names
        ('height', 'weight')
    """

    names: tuple[str, ...] = field(repr=False)
    row_names: tuple[str, ...] = field(repr=False)  # a data frame's, for the biplot

    def scree(self) -> "Figure":
        """The scree plot: each component's share of the variance, and the running total.

        Returns:
            A Matplotlib figure, which a notebook shows and `savefig` writes.

        Example:
            >>> figure = pca([[1, 1], [1, 3], [2, 3]]).scree()
        """
        from imgsvd.pca_report.component_figures import scree

        return scree(self, _TITLE)

    def biplot(self, groups: Sequence[object] | None = None) -> "Figure":
        """The rows' scores on the first two components, with the variables as arrows.

        Args:
            groups: n names, one for each row. Each group gets a colour and an ellipse.

        Returns:
            A Matplotlib figure, which a notebook shows and `savefig` writes.

        Example:
            >>> figure = pca([[1, 1], [1, 3], [2, 3], [4, 4]]).biplot(groups=["a", "a", "b", "b"])
        """
        from imgsvd.pca_report.scatter import Points, biplot

        if len(self.names) < 2:
            raise Error("a biplot needs at least two variables, and the table has one")
        if groups is not None and len(groups) != len(self.scores):
            raise UsageError(f"groups takes one name for each of the {len(self.scores)} rows, not {len(groups)}")
        members = {} if groups is None else group_rows([str(group) for group in groups])
        return biplot(self, _TITLE, self.names, Points(self.row_names, members, [], None))

    def _repr_html_(self) -> str:
        from imgsvd.figures.style import figure_bytes

        sheet = eigenvalue_sheet(self)
        lines = ["<table>", "<tr><th></th><th>eigenvalue</th><th>share</th><th>cumulative</th></tr>"]
        for name, (eigenvalue, _, share, total) in zip(sheet.rows[:_MOST_ROWS], sheet.values, strict=False):
            cells = (f"{eigenvalue:.5g}", percent(share, 2), percent(total, 2))
            lines.append(f"<tr><th>{name}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>")
        lines.append("</table>")
        figures = {"Scree plot": self.scree()}
        if len(self.names) > 1:
            figures["Biplot"] = self.biplot()
        for title, figure in figures.items():
            png = base64.b64encode(figure_bytes(figure)).decode()
            lines.append(f'<img alt="{title}" width="800" src="data:image/png;base64,{png}">')
        return "\n".join(lines)


def pca(
    table: ArrayLike,
    *,
    standardize: bool = False,
    keep: int | float = 0.85,
    ddof: int = 1,
    names: Sequence[str] | None = None,
) -> Components:
    """The principal components of a table, from the SVD of its centred columns.

    Args:
        table: n×p numbers, with one observation a row.
        standardize: Divide each column by its standard deviation.
        keep: A count of components (an int), or the share of the variance to reach (a float). It sets `.kept`, and
            the result holds every component all the same.
        ddof: Variances are divided by n − `ddof`.
        names: p names for the columns, for the biplot and for error messages. A data frame's own are the default.

    Returns:
        All r = min(n, p) components: `eigenvalues` (r), `components` (r×p), `scores` (n×r) and more. A notebook
        shows it with its scree plot and biplot.

    Example:
        >>> fit = pca([[1, 1], [1, 3], [2, 3], [4, 4], [2, 4]], ddof=0)
        >>> fit.eigenvalues.round(6).tolist(), fit.kept
        ([2.0, 0.4], 2)
    """
    given = tuple(map(str, getattr(table, "columns", ()) if names is None else names))
    fit = fit_components(table, standardize=standardize, keep=keep, ddof=ddof, names=given)
    numbered = tuple(f"column {index}" for index in range(len(fit.mean)))
    index = getattr(table, "index", ())  # a list has a method of that name
    rows = tuple(index) if isinstance(index, Iterable) and all(isinstance(name, str) for name in index) else ()
    return Components(**vars(fit), names=given or numbered, row_names=rows)
