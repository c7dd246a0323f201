"""An endpoint's description, from which both its route and its OpenAPI entry are made."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from aiohttp import web
from msgspec import Struct

from tokentrail.model.version import __version__
from tokentrail.server.bodies import Problem
from tokentrail.server.state import State

REFUSALS = {
    400: "The request cannot be understood",
    401: "The token is missing or wrong",
    403: "The Host or Origin is foreign",
    429: "Too much is being asked at once",
    503: "The store cannot be reached",
}
_REFERENCE = "#/components/schemas/{name}"


@dataclass(frozen=True)
class ApiEndpoint:
    path: str
    handler: Callable[[State, web.Request], Awaitable[web.StreamResponse]]
    summary: str
    reply: Any
    query: type[Struct] | None = None
    body: type[Struct] | None = None
    media_type: str = "application/json"
    also: Mapping[int, tuple[str, Any]] = field(default_factory=dict)

    @property
    def method(self) -> str:
        return "POST" if self.body else "GET"


def document(endpoints: Sequence[ApiEndpoint]) -> dict[str, Any]:
    shapes = [Problem, *(shape for each in endpoints for shape in _shapes(each))]
    references, components = msgspec.json.schema_components(shapes, ref_template=_REFERENCE)
    schemas = dict(zip(shapes, references, strict=True))
    return {
        "openapi": "3.1.0",
        "info": {"title": "tokentrail", "version": __version__},
        "paths": {each.path: {each.method.lower(): _operation(each, schemas)} for each in endpoints},
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _shapes(endpoint: ApiEndpoint) -> list[Any]:
    shapes = [endpoint.reply, endpoint.body, *(shape for _, shape in endpoint.also.values())]
    return [shape for shape in shapes if shape]


def _operation(endpoint: ApiEndpoint, schemas: dict[Any, Any]) -> dict[str, Any]:
    def content(shape: Any, media_type: str = "application/json") -> dict[str, Any]:
        return {"content": {media_type: {"schema": schemas[shape]}}}

    others = {status: (about, Problem) for status, about in REFUSALS.items()} | dict(endpoint.also)
    responses: dict[str, Any] = {
        "200": {"description": "The answer", **content(endpoint.reply, endpoint.media_type)}
    }
    for status, (about, shape) in sorted(others.items()):
        responses[str(status)] = {"description": about, **content(shape)}
    # aiohttp itself answers a request that is not valid HTTP.
    responses["400"]["content"]["text/plain"] = {"schema": {"type": "string"}}
    operation = {
        "operationId": "_".join(re.findall(r"\w+", re.sub(r"^/(api|internal)/[^/]+", "", endpoint.path))),
        "summary": endpoint.summary,
        "parameters": _parameters(endpoint),
        "responses": responses,
        "security": [{"token": []}] if endpoint.body else [{}, {"token": []}],
    }
    return operation | ({"requestBody": content(endpoint.body)} if endpoint.body else {})


def _parameters(endpoint: ApiEndpoint) -> list[dict[str, Any]]:
    parameters: list[dict[str, Any]] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"{(\w+)}", endpoint.path)
    ]
    if endpoint.query:
        query = msgspec.json.schema(endpoint.query)["$defs"][endpoint.query.__name__]
        for name, schema in query["properties"].items():
            # A query has no null: a parameter is left out instead.
            if schema.get("default", ...) is None:
                schema = (
                    schema["anyOf"][0] if "anyOf" in schema else {"enum": [*filter(None, schema["enum"])]}
                )
            parameters.append(
                {"name": name, "in": "query", "required": name in query["required"], "schema": schema}
            )
    return parameters
