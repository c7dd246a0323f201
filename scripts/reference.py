"""Writes docs/reference from the descriptions in the code. `make docs` runs it."""

import ast
import asyncio
import inspect
import json
import re
from functools import cache
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec

import tokentrail
from tokentrail.app import open_store
from tokentrail.cli.main import cli
from tokentrail.model.times import now
from tokentrail.ops.status import status_report
from tokentrail.query.features import columns, outcome_table
from tokentrail.query.signals import finding_codes
from tokentrail.server import access, api, openapi, operations
from tokentrail.server.bodies import Pulse
from tokentrail.server.dashboard import pages
from tokentrail.settings import Settings
from tokentrail.store import tables
from tokentrail.store.sqlite import views

FOLDER = Path(__file__).parent.parent / "docs" / "reference"
LIMIT_MARK = "Limit: "
LIMIT_SECTIONS = {
    "Files, tokens and events": ("files", "model", "recording", "sources"),
    "Links and requests": ("net", "platforms"),
    "Web pages": ("extract",),
    "Questions": ("query",),
    "The HTTP server": ("server",),
}


class UndescribedError(Exception):
    pass


def described(name, text):
    if not (text and text.strip()):
        raise UndescribedError(f"{name} has no description in the code")
    return inspect.cleandoc(text)


def table(head, rows):
    """The last cell of a row is its description."""
    lines = [head, ["---"] * len(head), *([*row[:-1], described(row[0], row[-1])] for row in rows)]
    cells = ([" ".join(str(cell).split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def assignments(body):
    """Each assignment that has a docstring below it, as (name, value, docstring)."""
    for node, below in pairwise(body):
        match node, below:
            case (
                ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]),
                ast.Expr(value=ast.Constant(value=str(text))),
            ):
                yield name, node.value, inspect.cleandoc(text)


@cache
def docstrings(owner):
    """Those of a module's constants, or of a class's fields with the inherited ones."""
    if inspect.ismodule(owner):
        return {name: text for name, _, text in assignments(ast.parse(inspect.getsource(owner)).body)}
    ours = [each for each in reversed(owner.__mro__) if each.__module__.startswith("tokentrail")]
    bodies = [ast.parse(inspect.getsource(each)).body[0].body for each in ours]
    return {name: text for body in bodies for name, _, text in assignments(body)}


def default(field):
    if field.required:
        return "required"
    value = field.default_factory() if field.default is msgspec.NODEFAULT else field.default
    return "" if value in (None, "", [], {}) else f"`{json.dumps(value)}`"


def commands_page():
    yield "# Commands and Python calls"
    yield cli.epilog
    root = click.Context(cli, info_name="tokentrail")
    for name in cli.list_commands(root):
        command = cli.get_command(root, name)
        context = click.Context(command, root, name)
        yield f"## {name}"
        yield f"```\ntokentrail {name} {' '.join(command.collect_usage_pieces(context))}\n```"
        yield described(name, command.help)
        options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
        for option in options:
            described(f"{name} {option.opts[0]}", option.help)
        if records := [option.get_help_record(context) for option in options]:
            yield table(["Option", "Meaning"], [(f"`{usage}`", text) for usage, text in records])
    yield "## Python"
    yield (
        '```python\nimport tokentrail\n\nwith tokentrail.open("tokentrail.db") as trail:\n'
        '    users = trail.who("x.com/jack/status/20", as_of="2026-01-15T12:01:00Z")\n```'
    )
    public = {name: getattr(tokentrail, name) for name in tokentrail.__all__}
    for name, value in public.items():
        if inspect.isfunction(value):
            yield from call(f"tokentrail.{name}", value)
    yield "### Trail"
    yield described("Trail", tokentrail.Trail.__doc__)
    for name, method in vars(tokentrail.Trail).items():
        if not name.startswith("_"):
            yield from call(f"trail.{name}", method)
    classes = {name: value for name, value in public.items() if inspect.isclass(value)}
    errors = {name: value for name, value in classes.items() if issubclass(value, Exception)}
    yield "### Errors and types"
    yield table(["Error", "Meaning"], [(f"`{name}`", error.__doc__) for name, error in errors.items()])
    types = ", ".join(f"`{name}`" for name in classes if name not in errors)
    yield f"Only the names in `tokentrail.__all__` are public. These are the types that calls return: {types}."


def call(name, function):
    node = ast.parse(inspect.cleandoc("\n" + inspect.getsource(function))).body[0]
    node.args.args = [each for each in node.args.args if each.arg != "self"]
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    arguments = re.sub(
        r"(?<==)[A-Z_]+\b(?=,|$)",
        lambda name: repr(inspect.unwrap(function).__globals__[name[0]]),
        ast.unparse(node.args),
    )
    returns = ast.unparse(node.returns).strip("'")
    awaited = "await " if inspect.iscoroutinefunction(function) else ""
    yield f"### {name}"
    yield f"```\n{awaited}{name}({arguments}) -> {returns}\n```"
    yield described(name, function.__doc__)


def settings_page():
    yield "# Settings"
    yield inspect.getdoc(Settings)
    meanings = docstrings(Settings)
    rows = [(f"`{f.name}`", default(f), meanings.get(f.name)) for f in msgspec.structs.fields(Settings)]
    yield table(["Setting", "Default", "Meaning"], rows)


def columns_page():
    def listed(rows):
        return table(["Column", "Type", "Meaning"], [(f"`{name}`", *rest) for name, *rest in rows])

    yield from ("# Columns", inspect.getdoc(columns))
    yield from ("## The token", listed([*columns.TOKEN, *columns.OWN]))
    yield from ("## Each kind of link", docstrings(columns)["LINKED"], listed(columns.LINKED))
    for kind, particular in columns.PARTICULAR.items():
        if particular:
            yield from (f"## {kind.title()}", listed(particular))
    yield "## Outcomes"
    yield "`tokentrail outcomes` writes these labels apart from the features. Join the two tables on `mint`."
    types = {"string": "text", "double": "float", "bool": "bool", "timestamp[ms, tz=UTC]": "time"}
    yield listed((name, types[str(type)], text) for name, (type, text) in outcome_table.COLUMNS.items())


def findings_page():
    yield from ("# Findings", inspect.getdoc(finding_codes))
    rows = [
        (", ".join(f"`{code}`" for code in each.spellings()), each.severity, each.meaning)
        for each in finding_codes.DESCRIBED
    ]
    yield table(["Codes", "Severity", "Meaning"], rows)


def views_page():
    yield from ("# SQL views", inspect.getdoc(views))
    for statement in views.create_views():
        name, source = re.match(r"CREATE VIEW (\w+) .* FROM (\w+) AS r", statement).groups()
        row = next(each for each in vars(tables).values() if getattr(each, "name", None) == source).row
        meanings = docstrings(row) | views.COLUMN_MEANINGS.get(name, {})
        yield from (f"## {name}", described(name, views.MEANINGS.get(name)))
        names = re.findall(r' AS "(\w+)"', statement)
        yield table(["Column", "Meaning"], [(f"`{each}`", meanings.get(each)) for each in names])


def limits_page():
    yield "# Limits"
    yield (
        "Each limit is set well above real use. When an input passes one, the rest of the work goes on. "
        "Time-outs, connections and rates are [settings](settings.md)."
    )
    sections = {title: [] for title in LIMIT_SECTIONS}
    titles = {package: title for title, packages in LIMIT_SECTIONS.items() for package in packages}
    root = Path(tokentrail.__file__).parent
    for path in sorted(root.rglob("*.py")):
        if f'"""{LIMIT_MARK}' not in (source := path.read_text("utf-8")):
            continue
        parts = path.relative_to(root).with_suffix("").parts
        module, tree = import_module(".".join(["tokentrail", *parts])), ast.parse(source)
        for scope in (tree, *(node for node in tree.body if isinstance(node, ast.ClassDef))):
            for _, value, text in assignments(scope.body):
                if text.startswith(LIMIT_MARK):
                    text = text.removeprefix(LIMIT_MARK).split("\n\n")[0]
                    number = eval(ast.unparse(value), vars(module))
                    sections[titles[parts[0]]].append((f"{number:,.0f}", text[0].upper() + text[1:]))
    for title, rows in sections.items():
        yield from (f"## {title}", table(["At most", "Of what"], rows))


def parameters(shape):
    properties = msgspec.json.schema(shape)["$defs"][shape.__name__]["properties"]
    for field in msgspec.structs.fields(shape):
        schema = properties[field.encode_name].get("anyOf", [properties[field.encode_name]])[0]
        text = schema.get("description") or docstrings(shape).get(field.name)
        most = f" The maximum is {schema['maximum']:,}." if text and "maximum" in schema else ""
        yield f"`{field.encode_name}`", default(field), text and text + most


def http_page():
    yield from ("# HTTP API and dashboard", inspect.getdoc(api))
    yield table(["Status", "Cause"], [(status, f"{why}.") for status, why in openapi.REFUSALS.items()])
    yield from ("## Access", inspect.getdoc(access).split("\n\n", 1)[1], "## Routes")
    for each in api.ENDPOINTS:
        yield from (f"### {each.method} {each.path}", described(each.path, each.summary) + ".")
        if each.handler.__doc__:
            yield inspect.getdoc(each.handler)
        if shape := each.query or each.body:
            yield table(["JSON field" if each.body else "Parameter", "Default", "Meaning"], parameters(shape))
        if each.body:
            yield f"The answer has {', '.join(f'`{name}`' for name in each.reply.__struct_encode_fields__)}."
        if each.handler is operations.metrics:
            yield table(["Metric", "Meaning"], metrics())
        if each.also:
            yield " ".join(f"{status}: {why}." for status, (why, _) in each.also.items())
    yield from ("## Dashboard pages", docstrings(pages)["PAGES"])
    rows = [(f"`{path}`", page.__doc__) for path, (page, _) in pages.PAGES.items()]
    yield table(["Address", "What it does"], [*rows, ("`POST /token/{mint}`", pages.record.__doc__)])


async def empty_status(settings):
    async with open_store(settings, create=True) as store:
        return await status_report(store, settings, now())


def metrics():
    """They are read from a live snapshot, so an empty store stands in."""
    with TemporaryDirectory() as folder:
        status = asyncio.run(empty_status(Settings(db=f"{folder}/empty.db")))
    for family in operations.Snapshot(Pulse(parts={"recorder": True}), status).collect():
        yield f"`{family.name}{'_total' if family.type == 'counter' else ''}`", f"{family.documentation}."


PAGES = {
    "commands.md": commands_page,
    "settings.md": settings_page,
    "columns.md": columns_page,
    "findings.md": findings_page,
    "views.md": views_page,
    "limits.md": limits_page,
    "http.md": http_page,
}


def render(name):
    note = "<!-- Written by `make docs`. Change the descriptions in the code, not this page. -->"
    return "\n\n".join([note, *PAGES[name]()]) + "\n"


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for page in PAGES:
        (FOLDER / page).write_text(render(page), "utf-8")
