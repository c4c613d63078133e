"""Help and usage errors in the usual notation of manuals. Typer would show Python's types, as in `<list[str]>`."""

import inspect
import re
from typing import Any, Literal, get_args, get_origin, get_type_hints

import typer
from typer.core import TyperCommand

_IN_WORDS = {
    r"([-\d.]+)<=x<=([-\d.]+)": r"\1 to \2",
    r"x>=([-\d.]+)": r"\1 or more",
    r"x<=([-\d.]+)": r"\1 or less",
    r"\\\[": "[",  # older releases escape it for Rich, even in plain help
    r"\]  \[": "; ",
}


class PlainHelpCommand(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        names = [_name(argument) if argument.required else f"[{_name(argument)}]" for argument in self._arguments()]
        return ["[OPTIONS]", *names]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """An option stands under the heading that its `rich_help_panel` names, or else under the last one."""
        sections = {"Arguments": [(_name(one), _declaration(self, one)[1].help) for one in self._arguments()]}
        others: list[tuple[str, str]] = []
        for option in self.get_params(ctx):
            if option not in self._arguments() and (record := option.get_help_record(ctx)):
                heading = getattr(option, "rich_help_panel", None)
                (sections.setdefault(heading, []) if heading else others).append(_plain(*record))
        sections["Other options" if len(sections) > 1 else "Options"] = others
        for heading, lines in sections.items():
            with formatter.section(heading):
                formatter.write_dl(lines)

    def _arguments(self) -> list[Any]:
        return [parameter for parameter in self.params if parameter.param_type_name == "argument"]


def epilog(examples: str) -> str:
    """The examples that end a help page."""
    lines = [f"  {line}" for line in inspect.cleandoc(examples).splitlines() if line.strip()]
    return "\n".join(["\b", "Examples:", *lines])  # \b keeps the lines from being wrapped


def complaint(error: Any) -> str:
    """What is wrong with a command line. For a bad value, it says what the option takes."""
    is_bad_value = type(error) is typer.BadParameter and error.param is not None
    if not is_bad_value:
        return error.format_message().rstrip(".")
    annotation, option = _declaration(error.ctx.command, error.param)
    kind: Any = get_args(annotation)[0] if type(None) in get_args(annotation) else annotation  # without its "| None"
    if get_origin(kind) is Literal:
        takes = "one of " + ", ".join(get_args(kind))
    elif kind in (int, float):
        ends = [f" {word} {end}" for word, end in (("from", option.min), ("up to", option.max)) if end is not None]
        takes = ("a whole number" if kind is int else "a number") + "".join(ends)
    else:
        return error.format_message().rstrip(".")
    return f"{max(error.param.opts, key=len)} takes {takes}"


def _declaration(command: Any, parameter: Any) -> tuple[Any, ...]:
    """A parameter's type and its `typer.Option` or `typer.Argument`, as the command's function declares them."""
    return get_args(get_type_hints(inspect.unwrap(command.callback), include_extras=True)[parameter.name])


def _name(argument: Any) -> str:
    return (argument.metavar or argument.name.upper()).removesuffix("...") + ("" if argument.nargs == 1 else "...")


def _plain(option: str, text: str) -> tuple[str, str]:
    """An option's line, with no brackets around its choices, and with its limits in words."""
    for pattern, words in _IN_WORDS.items():
        text = re.sub(pattern, words, text)
    return re.sub(r" [<\[](.*\|.*)[>\]]$", r" \1", option), text
