r"""The page's formulas, from a small part of TeX to MathML, which a browser sets without any script.

A formula stands between $ signs, or between $$ on a line of its own. It may use _, ^, {groups}, \frac, \sqrt and \log.
Every other symbol is typed as itself.
"""

import html
import re
from collections import deque

_FORMULA = re.compile(r"(\$\$?)([^$]+)\1([.,:]?)")
_TOKEN = re.compile(r"\\[a-z]+|\d+|\S")
_COLOURS = {"U": "u", "u": "u", "Σ": "s", "σ": "s", "C": "s", "c": "s", "V": "v", "v": "v"}  # classes in text.css
_SYMBOLS = {
    **{letter: f'<mi mathvariant="normal">{letter}</mi>' for letter in "ΣTF"},
    **{bracket: f'<mo stretchy="false">{bracket}</mo>' for bracket in "()"},
    "‖": "<mtext>‖</mtext>",
    r"\log": '<mo lspace="0.17em" rspace="0">log</mo>',
}
_SCRIPTS = {"": "mrow", "_": "msub", "^": "msup", "_^": "msubsup"}


def with_mathml(markup: str) -> str:
    return _FORMULA.sub(lambda found: _formula(*found.groups()), markup)


def _formula(fence: str, source: str, punctuation: str) -> str:
    display = ' display="block"' if fence == "$$" else ""
    math = f"<math{display}>{_terms(deque(_TOKEN.findall(source)), is_script=False)}</math>{punctuation}"
    return f'<span class="tied">{math}</span>' if punctuation else math


def _terms(tokens: deque[str], is_script: bool) -> str:
    """Take symbols with their subscripts and superscripts, up to the end of the group."""
    terms = ""
    while tokens and (base := tokens.popleft()) != "}":
        term, marks = _symbol(base, tokens, is_script), ""
        while tokens and tokens[0] in "_^":
            marks += tokens.popleft()
            term += _symbol(tokens.popleft(), tokens, is_script=True)
        tag = "munder" if base == "∑" and marks else _SCRIPTS[marks]
        colour = f' class="{_COLOURS[base]}"' if base in _COLOURS else ""
        terms += f"<{tag}{colour}>{term}</{tag}>" if marks or colour else term
    return terms


def _symbol(token: str, tokens: deque[str], is_script: bool) -> str:
    """One element. A group or a command takes its content from `tokens`."""
    if token == "{":
        return f"<mrow>{_terms(tokens, is_script)}</mrow>"
    if token in (r"\frac", r"\sqrt"):
        parts = [_symbol(tokens.popleft(), tokens, is_script) for _ in range(2 if token == r"\frac" else 1)]
        return f"<m{token[1:]}>{''.join(parts)}</m{token[1:]}>"
    tag = "mn" if token.isdigit() else "mi" if token.isalpha() else "mo"
    spacing = ' lspace="0" rspace="0"' if tag == "mo" and (is_script or token == "/") else ""
    return _SYMBOLS.get(token, f"<{tag}{spacing}>{html.escape(token)}</{tag}>")
