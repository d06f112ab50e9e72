"""The OpenAPI document, as the tests hold the daemon to it."""

from jsonschema import Draft202012Validator


class Document:
    """`json` is the document with every object closed. The one that is served leaves room for new
    members; here an undescribed member is a fault. `operations` go by "METHOD /path"."""

    def __init__(self, api):
        self.json = api.get("/openapi.json").expect(200)
        self.schemas = self.json["components"]["schemas"]
        for schema in self.schemas.values():
            schema["additionalProperties"] = False
        self.operations = {
            f"{method.upper()} {path}": operation
            for path, methods in self.json["paths"].items()
            for method, operation in methods.items()
        }

    def follow(self, node):
        if "$ref" not in node:
            return node
        _, _, section, name = node["$ref"].split("/")
        return self.json["components"][section][name]

    def check(self, value, schema):
        whole = schema | {"components": self.json["components"]}
        validator = Draft202012Validator(whole, format_checker=Draft202012Validator.FORMAT_CHECKER)
        faults = [f"{fault.json_path}: {fault.message}" for fault in validator.iter_errors(value)]
        assert not faults, (faults, value)

    def check_response(self, route, response):
        described = self.follow(self.operations[route]["responses"][str(response.status)])
        assert all(name in response.headers for name in described.get("headers", {}))
        if "content" not in described:
            assert not response.body or response.status in {414, 431}
            return
        media_type = response.headers.get_content_type()
        media = described["content"][media_type]
        if media_type.endswith("json"):
            self.check(response.json, media["schema"])
