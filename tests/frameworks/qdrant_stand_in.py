"""Answers Qdrant's REST routes on loopback from qdrant-client's local mode, in place of a real server.

Each body is checked against the client's own models of the API.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version
from urllib.parse import unquote, urlsplit

from pydantic_core import to_jsonable_python
from qdrant_client import models
from qdrant_client.local.utils import normalize_point_id

DONE = {"operation_id": 0, "status": "completed"}


def answer(client, method, name, route, body):
    match method, route:
        case "GET", "":
            return client.get_collection(name) if name else client.get_collections()
        case "PUT", "":
            asked = models.CreateCollection(**body)
            return client.create_collection(name, asked.vectors, asked.sparse_vectors)
        case "PUT", "/index":
            return DONE
        case "PUT", "/points":
            return client.upsert(name, models.PointsList(**body).points)
        case "POST", "/points":
            asked = models.PointRequest(**body)
            ids = [normalize_point_id(id, validate=True) for id in asked.ids]
            return client.retrieve(name, ids, asked.with_payload, asked.with_vector)
        case "POST", "/points/count":
            return client.count(name, models.CountRequest(**body).filter)
        case "POST", "/points/scroll":
            asked = models.ScrollRequest(**body)
            shown = {"with_payload": asked.with_payload, "with_vectors": asked.with_vector}
            points, offset = client.scroll(name, asked.filter, asked.limit, offset=asked.offset, **shown)
            return {"points": points, "next_page_offset": offset}
        case "POST", "/points/query":
            return client.query_batch_points(name, [models.QueryRequest(**body)])[0]
        case "POST", "/points/query/batch":
            return client.query_batch_points(name, models.QueryRequestBatch(**body).searches)
        case "POST", "/points/payload":
            asked = models.SetPayload(**body)
            return client.set_payload(name, asked.payload, asked.points)
        case "POST", "/points/delete":
            return client.delete(name, models.PointIdsList(**body))
        case "POST", "/points/batch":
            return client.batch_update_points(name, models.UpdateOperations(**body).operations)
    raise ValueError(f"No route {method} {route}")


def start(client):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            status, reply = (
                200,
                {"title": "qdrant - vector search engine", "version": version("qdrant-client")},
            )
            if route := re.fullmatch(r"/collections/?([^/]*)(.*)", urlsplit(self.path).path):
                try:
                    result = answer(client, self.command, unquote(route[1]), route[2], body)
                    reply = {"result": to_jsonable_python(result), "status": "ok", "time": 0}
                except (ValueError, KeyError) as error:
                    status, reply = 400, {"status": {"error": str(error)}, "time": 0}
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        do_POST = do_PUT = do_GET

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port
