"""The OpenAPI document, and the page that shows it."""

from typing import Any

from jinja2 import Environment, PackageLoader


def complete_openapi(document: dict[str, Any], with_token: bool) -> None:
    """Add what FastAPI cannot see: the bodies that routes read themselves, and the token."""
    components = document["components"]
    for operation in (one for path in document["paths"].values() for one in path.values()):
        for body in operation.get("requestBody", {}).get("content", {}).values():
            schema = body["schema"]
            components["schemas"] |= schema.pop("$defs", {})
            if "properties" in schema:
                components["schemas"][schema["title"]] = schema
                body["schema"] = {"$ref": f"#/components/schemas/{schema['title']}"}
    if with_token:
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
        document["paths"]["/healthz"]["get"]["security"] = []


def reference_page(document: dict[str, Any]) -> str:
    loader = PackageLoader("rumorray.serving")
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.get_template("reference.html").render(api=document)
