"""Write docs/reference.md from the docstrings. `make docs` runs this.

Signatures and the docstrings of attributes are taken from the source, so the page is the same with
any version of Python or NumPy.
"""

import ast
import importlib
import inspect
import itertools
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from facepin.files import atomic

PAGE = Path(__file__).parent.parent / "reference.md"
# The names to show of each module. None is its `__all__`, or else all that it defines.
MODULES = {
    "facepin": None,
    "facepin.batch": None,
    "facepin.batch.measurements": ["Measurements"],
    "facepin.batch.stage": None,
    "facepin.camera": ["camera_matrix"],
    "facepin.classic.debevec": ["DebevecLandmarker", "draw_maps", "largest_blob"],
    "facepin.classic.rowley": ["RowleyDetector"],
    "facepin.datasets": None,
    "facepin.edit.anonymize_files": ["anonymize_file"],
    "facepin.edit.clips": ["TrackedFrame"],
    "facepin.engine.protocols": None,
    "facepin.errors": ["ImageError", "BrokenVideoError", "ModelError", "LabelError"],
    "facepin.evaluation.boxes": None,
    "facepin.evaluation.landmarks": None,
    "facepin.geometry": ["Similarity", "box_iou"],
    "facepin.interop": None,
    "facepin.media.picture": ["Picture"],
}
INTRODUCTION = """\
# API reference

Made from the docstrings by `make docs`. The [tutorial](tutorial.md) is the place to start.

In signatures, `Floats` is a `float32` array, `Doubles` a `float64` one and `Pixels` a `uint8` one.
`StrPath` is a `str` or a `Path`, and `ImageLike` is [any picture](inputs.md) that `find` takes.
"""
LINE_LENGTH = 96
SECTION = re.compile(r"^(Args|Returns|Yields|Raises|Attributes|Example):\n((?: .*\n|\n)*)", re.M)
HEADINGS = {"Args": "Arguments"}


def page() -> str:
    contents = ["| Module | Names |", "| --- | --- |"]
    parts = []
    for module_name, chosen in MODULES.items():
        module = importlib.import_module(module_name)
        names = sorted(chosen or public_names(module), key=str.lower)
        links = (f"[`{name}`](#{anchor(module_name, getattr(module, name))})" for name in names)
        contents.append(f"| `{module_name}` | {', '.join(links)} |")
        parts += [f"## `{module_name}`", inspect.getdoc(module).split("\n\n")[0]]
        for name in names:
            parts += entry(module_name, getattr(module, name))
    return "\n\n".join([INTRODUCTION.strip(), "\n".join(contents), *parts]) + "\n"


def public_names(module) -> list[str]:
    if hasattr(module, "__all__"):
        return module.__all__
    definitions = ast.parse(inspect.getsource(module)).body
    return [node.name for node in definitions if is_public_definition(node)]


def is_public_definition(node: ast.AST) -> bool:
    return isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.name.startswith("_")


def title(module_name: str, value) -> str:
    kind = "class " if inspect.isclass(value) else ""
    return f"{kind}`{module_name}.{value.__name__}`"


def anchor(module_name: str, value) -> str:
    """As GitHub makes it from the heading."""
    return re.sub(r"[`.]", "", title(module_name, value)).replace(" ", "-").lower()


def definition_of(value) -> ast.FunctionDef | ast.ClassDef:
    return ast.parse(inspect.getsource(value)).body[0]


def entry(module_name: str, value) -> Iterator[str]:
    """The paragraphs for one function or class."""
    node = definition_of(value)
    yield f"### {title(module_name, value)}"
    if isinstance(node, ast.FunctionDef):
        yield from (signature(value, node), description(node))
        return
    own_classes = [base for base in value.__mro__ if base.__module__.startswith("facepin")]
    body = [member for base in own_classes for member in definition_of(base).body]
    functions = [member for member in body if isinstance(member, ast.FunctionDef)]
    methods = [method for method in functions if "overload" not in decorators(method)]
    for method in methods:
        if method.name == "__init__":
            yield signature(value, method)
    if issubclass(value, Exception):
        yield f"A kind of `{value.__base__.__name__}`."
    yield description(node)
    properties = [m for m in methods if decorators(m) & {"property", "cached_property"}]
    rows = [*field_rows(body), *map(property_row, filter(is_public_definition, properties))]
    if rows and "Attributes:" not in docstring(node):
        yield "\n".join(["| Attribute | Type | Meaning |", "| --- | --- | --- |", *rows])
    for method in filter(is_public_definition, methods):
        if method not in properties:
            yield f"#### `{node.name}.{method.name}`"
            yield from (signature(getattr(value, method.name), method), description(method))


def decorators(function: ast.FunctionDef) -> set[str]:
    return set(map(ast.unparse, function.decorator_list))


def signature(value, function: ast.FunctionDef) -> str:
    """Types are as `function` spells them, and defaults as they are in the callable `value`."""
    name, arguments = value.__name__, function.args
    live = inspect.signature(value).parameters

    def parameter(argument: ast.arg) -> str:
        text = f"{argument.arg}: {type_name(argument.annotation)}"
        default = live[argument.arg].default
        if default is inspect.Parameter.empty:
            return text
        is_literal = isinstance(default, str | int | float | tuple | None)
        return f"{text} = {default!r}" if is_literal else f"{text} = ..."

    parameters = [parameter(each) for each in arguments.args if each.arg not in ("self", "cls")]
    if arguments.vararg:
        parameters.append(f"*{parameter(arguments.vararg)}")
    elif arguments.kwonlyargs:
        parameters.append("*")
    parameters += map(parameter, arguments.kwonlyargs)
    if arguments.kwarg:
        parameters.append(f"**{parameter(arguments.kwarg)}")
    result = "" if function.name == "__init__" else f" -> {type_name(function.returns)}"
    text = f"{name}({', '.join(parameters)}){result}"
    if len(text) > LINE_LENGTH:
        lines = "".join(f"    {each},\n" for each in parameters)
        text = f"{name}(\n{lines}){result}"
    return code_block(text.replace("'", '"'))


def type_name(annotation: ast.expr) -> str:
    is_quoted = isinstance(annotation, ast.Constant) and isinstance(annotation.value, str)
    return annotation.value if is_quoted else ast.unparse(annotation)


def field_rows(body: list[ast.stmt]) -> Iterator[str]:
    """A field's docstring is the text that follows it."""
    for node, following in itertools.pairwise([*body, None]):
        if isinstance(node, ast.AnnAssign) and not node.target.id.startswith("_"):
            meaning = following.value.value if isinstance(following, ast.Expr) else ""
            yield table_row(node.target.id, node.annotation, meaning)


def property_row(function: ast.FunctionDef) -> str:
    meaning = SECTION.sub(
        lambda section: "" if section[1] == "Example" else f"{section[1]} {section[2]}",
        f"{docstring(function)}\n",
    )
    return table_row(function.name, function.returns, meaning)


def table_row(name: str, annotation: ast.expr, meaning: str) -> str:
    cells = f"`{name}`", f"`{type_name(annotation)}`", " ".join(meaning.split())
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def docstring(node: ast.FunctionDef | ast.ClassDef) -> str:
    text = ast.get_docstring(node)
    if not text:
        raise ValueError(f"{node.name} is public, and needs a docstring")
    return text


def description(node: ast.FunctionDef | ast.ClassDef) -> str:
    return as_markdown(docstring(node))


def as_markdown(text: str) -> str:
    """A docstring in Google's style."""
    return SECTION.sub(section_as_markdown, f"{text}\n").strip()


def section_as_markdown(section: re.Match[str]) -> str:
    name, body = section[1], textwrap.dedent(section[2]).strip()
    if name == "Example":
        language = "pycon" if body.startswith(">>>") else "py"
        body = code_block(body.removeprefix("```python\n").removesuffix("\n```"), language)
    elif name in ("Args", "Attributes", "Raises"):
        body = re.sub(r"^(\w[\w, ]*): ", r"- `\1`: ", body, flags=re.M).replace("\n    ", "\n  ")
    return f"**{HEADINGS.get(name, name)}**\n\n{body}\n\n"


def code_block(code: str, language: str = "py") -> str:
    """Not "python", which marks the blocks that the manual's test runs."""
    return f"```{language}\n{code}\n```"


if __name__ == "__main__":
    with atomic(PAGE) as draft:
        draft.write_text(page(), encoding="utf-8")
