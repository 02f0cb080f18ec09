"""A schema registry on loopback, with the part of Confluent's REST API that clients use."""

import base64
import json
import ssl
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from harness import Topic

Answer = tuple[int, Any]


def refusal(code: int, message: str) -> Answer:
    return int(str(code)[:3]), {"error_code": code, "message": message}


def context(topic: Topic) -> SerializationContext:
    return SerializationContext(topic.name, MessageField.VALUE, [])


def record(*fields: dict[str, Any], name: str = "Row", **types: Any) -> dict[str, Any]:
    """An Avro record, with a field for each of `types`, and then `fields`."""
    plain = [{"name": field, "type": type_} for field, type_ in types.items()]
    return {"type": "record", "name": name, "fields": plain + list(fields)}


class Handler(BaseHTTPRequestHandler):
    server: "Registry"

    def do_GET(self) -> None:
        size = int(self.headers.get("Content-Length", 0))
        body = json.loads(self.rfile.read(size)) if size else None
        path = [unquote(part) for part in urlsplit(self.path).path.split("/")[1:]]
        given = self.headers.get("Authorization")
        if self.server.authorization not in (None, given):
            status, answer = refusal(401, f"Unauthorized: {given}")
        else:
            status, answer = self.server.failure or self.server.answer(path, body)
        text = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_POST = do_GET

    def log_message(self, *arguments: Any) -> None:
        pass


class Registry(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.schemas: list[dict[str, Any]] = []
        self.subjects: dict[str, list[int]] = {}
        self.texts: dict[str, str] = {}  # What it gives for a Protobuf descriptor in Base64.
        self.authorization: str | None = None
        self.failure: Answer | None = None  # The answer to everything.
        self.takes_changes = True
        self.client = SchemaRegistryClient({"url": self.url})
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, *arguments: Any) -> None:
        pass

    def need_password(self, user_info: str) -> None:
        self.authorization = "Basic " + base64.b64encode(user_info.encode()).decode()

    def use_tls(self, certificate: Path, key: Path, asks_for_certificate: bool = False) -> None:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
        tls.load_cert_chain(certificate, key)
        tls.verify_mode = ssl.CERT_REQUIRED if asks_for_certificate else ssl.CERT_NONE
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = self.url.replace("http:", "https:")

    def add(self, subject: str, body: dict[str, Any]) -> int:
        if body not in self.schemas:
            self.schemas.append(body)
        number = self.schemas.index(body) + 1
        if number not in self.subjects.setdefault(subject, []):
            self.subjects[subject].append(number)
        return number

    def describe(self, number: int, subject: str | None = None) -> Answer:
        body = self.schemas[number - 1]
        found = body | {"schema": self.texts.get(body["schema"], body["schema"])}
        found |= {"id": number, "guid": str(uuid.UUID(int=number))}
        if subject:
            found |= {"subject": subject, "version": self.subjects[subject].index(number) + 1}
        return 200, found

    def answer(self, path: list[str], body: Any) -> Answer:
        match path:
            case ["schemas", kind, name]:
                number = int(name) if kind == "ids" else uuid.UUID(name).int
                if 0 < number <= len(self.schemas):
                    return self.describe(number)
                return refusal(40403, "Schema not found")
            case ["subjects", subject, "versions"]:
                if subject in self.subjects and not self.takes_changes:
                    return refusal(409, "Incompatible with an earlier schema")
                return self.describe(self.add(subject, body), subject)
            case ["subjects", subject, *_] if subject not in self.subjects:
                return refusal(40401, "Subject not found")
            case ["subjects", subject, "versions", version]:
                index = -1 if version == "latest" else int(version) - 1
                return self.describe(self.subjects[subject][index], subject)
            case ["subjects", subject]:
                for number in self.subjects[subject]:
                    if self.schemas[number - 1] == body:
                        return self.describe(number, subject)
                return refusal(40403, "Schema not found")
            case ["compatibility", "subjects", _, "versions", "latest"]:
                return 200, {"is_compatible": self.takes_changes}
        return refusal(404, "HTTP 404 Not Found")

    def address(self, topic: Topic, options: str = "stop=end") -> str:
        return f"{topic.url}?registry={self.url}&{options}".rstrip("&")

    def avro(self, topic: Topic, schema: Any, *rows: Any) -> list[bytes]:
        """The messages that Confluent's serializer makes of `rows`."""
        serialize = AvroSerializer(self.client, json.dumps(schema))
        return [serialize(row, context(topic)) for row in rows]

    def avro_rows(self, topic: Topic) -> list[Any]:
        """What Confluent's deserializer makes of the topic."""
        deserialize = AvroDeserializer(self.client)
        return [deserialize(each.value(), context(topic)) for each in topic.messages()]
