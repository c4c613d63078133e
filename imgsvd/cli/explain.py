"""`imgsvd explain`: a lesson on low-rank approximation, made from the user's picture."""

from pathlib import Path
from typing import Annotated

import typer

from imgsvd.cli import terminal
from imgsvd.cli.options import Force, Gray, Json, Quiet
from imgsvd.errors import UsageError
from imgsvd.files.atomic import check_outputs, write_files

EXAMPLES = """
imgsvd explain photo.jpg                    writes lesson.html; open it in a browser
imgsvd explain photo.jpg --gray -o a.html   one matrix instead of three
imgsvd explain photo.jpg --figures slides   also the figures, as PNG, SVG, PDF and CSV
"""


def explain(
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="The picture to teach with.", show_default=False)],
    # Not named after the picture, since a browser shows the address during the quiz.
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The page.")] = Path("lesson.html"),
    figures: Annotated[
        Path | None, typer.Option("--figures", metavar="DIR", help="Also write figures for slides, with their data.")
    ] = None,
    gray: Gray = False,
    force: Force = False,
    json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Make an interactive lesson on the SVD from a picture.

    The lesson is one HTML file that works offline. It opens on a cover that shows neither the picture nor its
    name, so a class can start with the quiz.
    """
    from imgsvd.api.open import input_files, open_picture
    from imgsvd.files.source import about

    if output.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{output}: the lesson is a web page, so give -o a name that ends in .html")
    slide_paths = []
    if figures:
        from imgsvd.lesson.slides import slide_files, slide_names

        if figures.resolve().is_relative_to(output.resolve()):
            raise UsageError(f"{output}: cannot be both the page and a folder for the figures; rename one")
        slide_paths = [figures / name for name in slide_names()]
    check_outputs([output, *slide_paths], inputs=[image], force=force)
    picture = open_picture(image)

    from imgsvd.lesson.builder import page_bytes
    from imgsvd.lesson.content import make_lesson

    with terminal.progress("Making the lesson") as update:
        with about(image):
            lesson = make_lesson(picture, image.absolute().name, gray=gray)
        files = {output: page_bytes(lesson)}
        if figures:
            update(label="Drawing the figures")
            files |= {figures / name: content for name, content in slide_files(lesson).items()}
    sizes = write_files(files, inputs=input_files(image), force=force)

    for notice in lesson.notices:  # how the lesson's own copy differs is no loss
        (terminal.notice if notice in picture.notices else terminal.advice)(f"{image}: {notice}")
    quiz = f"{output.absolute().as_uri()}#quiz"
    if json:
        terminal.print_json({"page": output, "bytes": sizes[output], "quiz": quiz, "figures": slide_paths})
        return
    terminal.say(f"Lesson   {output} ({terminal.size(sizes[output])})")
    terminal.say(f"Quiz     {quiz}")
    if figures:
        terminal.say(f"Figures  {figures} ({len(slide_paths)} files)")
