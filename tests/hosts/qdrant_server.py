"""Qdrant's own engine, `qdrant-edge-py`, behind the part of its REST interface that we call.

No registry has a build of the server. This stand-in keeps what sets one apart from the client's
local mode: the engine, JSON that can lose a float's last bit, and the refusals of strict mode.
"""

import json
import re
import threading
import uuid
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import qdrant_edge as edge

DONE = {"operation_id": 0, "status": "completed"}


def lossy_float(text):
    """As serde_json reads it without `float_roundtrip`: the digits, then a power of ten."""
    sign, digits, exponent = Decimal(text).as_tuple()
    number = (-1) ** sign * float(int("".join(map(str, digits))))
    if exponent < -308:
        number, exponent = number / 1e308, exponent + 308
    return number * float(10**exponent) if exponent >= 0 else number / float(10**-exponent)


class RefusedError(Exception):
    pass


class Served:
    """One collection. A public method answers the request for the path of its name."""

    def __init__(self, folder, request, limits):
        vectors = {
            name: edge.EdgeVectorParams(each["size"], getattr(edge.Distance, each["distance"]))
            for name, each in request["vectors"].items()
        }
        config = edge.EdgeConfig(
            vectors,
            hnsw_config=edge.HnswIndexConfig(16, 100, 10, max_indexing_threads=1),
            optimizers=edge.EdgeOptimizersConfig(indexing_threshold=10, default_segment_number=1),
            max_search_threads=1,
            wal_enabled=False,
        )
        folder.mkdir()
        self.shard = edge.EdgeShard.create(str(folder), config)
        self._request, self._limits, self._indexed = request, limits, {}

    def get(self, _):
        config = {
            "params": {"vectors": self._request["vectors"]},
            "hnsw_config": {"m": 16, "ef_construct": 100, "full_scan_threshold": 10},
            "optimizer_config": {"default_segment_number": 1, "flush_interval_sec": 5},
            "strict_mode_config": {"enabled": True, **self._limits},
            "metadata": self._request.get("metadata"),
        }
        schema = {key: {"data_type": kind, "points": 0} for key, kind in self._indexed.items()}
        health = {"status": "green", "optimizer_status": "ok", "segments_count": 1}
        return health | {"config": config, "payload_schema": schema}

    def put_index(self, body):
        key, kind = body["field_name"], body["field_schema"]
        self._indexed[key] = kind
        return self._update(
            "create_field_index", key, getattr(edge.PayloadSchemaType, kind.title())
        )

    def put_points(self, body):
        batch = body["batch"]
        self._within("upsert_max_batchsize", len(batch["ids"]))
        points = [
            edge.Point(id_, {name: all_[n] for name, all_ in batch["vectors"].items()}, payload)
            for n, (id_, payload) in enumerate(zip(batch["ids"], batch["payloads"], strict=True))
        ]
        return self._update("upsert_points", points)

    def post_points_batch(self, body):
        changes = [operation["set_payload"] for operation in body["operations"]]
        return [self._update("set_payload", one["points"], one["payload"]) for one in changes]

    def post_points_delete(self, body):
        return self._update("delete_points", body["points"])

    def post_points(self, body):
        self._within("max_query_limit", len(body["ids"]))
        return list(map(_point, self.shard.retrieve(body["ids"], body["with_payload"], False)))

    def post_points_count(self, body):
        return {
            "count": self.shard.count(edge.CountRequest(True, self._filter(body.get("filter"))))
        }

    def post_points_scroll(self, body):
        self._within("max_query_limit", body["limit"])
        where, payload = self._filter(body.get("filter")), body["with_payload"]
        request = edge.ScrollRequest(body.get("offset"), body["limit"], where, payload, False)
        points, offset = self.shard.scroll(request)
        return {"points": list(map(_point, points)), "next_page_offset": offset}

    def post_points_query(self, body):
        self._within("max_query_limit", body["limit"])
        self._within("search_max_hnsw_ef", body["params"]["hnsw_ef"])
        request = edge.QueryRequest(
            limit=body["limit"],
            query=edge.Query.Nearest(body["query"]["nearest"], body["using"]),
            with_payload=body["with_payload"],
            filter=self._filter(body.get("filter")),
            params=edge.SearchParams(hnsw_ef=body["params"]["hnsw_ef"]),
        )
        found = self.shard.query(request)
        return {"points": [_point(one) | {"version": 0, "score": one.score} for one in found]}

    def _update(self, operation, *arguments):
        self.shard.update(getattr(edge.UpdateOperation, operation)(*arguments))
        return DONE

    def _within(self, limit, value):
        if value > self._limits.get(limit, value):
            raise RefusedError(f"Limit exceeded {value} > {self._limits[limit]} for {limit}")

    def _filter(self, given, prefix=""):
        if given is None:
            return None
        return edge.Filter(**{k: [self._test(t, prefix) for t in ts] for k, ts in given.items()})

    def _test(self, test, prefix):
        if "has_id" in test:
            return edge.HasIdCondition(set(test["has_id"]))
        if nested := test.get("nested"):
            inner = self._filter(nested["filter"], f"{nested['key']}[].")
            return edge.NestedCondition(nested["key"], inner)
        if "key" not in test:
            return self._filter(test, prefix)
        if prefix + test["key"] not in self._indexed:
            raise RefusedError(f"Index required but not found for {prefix + test['key']}")
        if "range" in test:
            return edge.FieldCondition(test["key"], range=edge.RangeFloat(**test["range"]))
        [(kind, wanted)] = test["match"].items()
        return edge.FieldCondition(test["key"], getattr(edge, f"Match{kind.title()}")(wanted))


def _point(point):
    return {"id": point.id, "payload": point.payload}


class QdrantServer(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"qdrant://127.0.0.1:{self.server_port}"
        self.collections = {}
        self.limits = {}  # of strict mode, for the collections that are made from now on
        self.builds_graphs = False  # after each write; a server does so in the background
        self._folder, self._lock = folder, threading.Lock()

    def answer(self, method, name, path, body):
        with self._lock:
            if path == "/exists":
                return {"exists": name in self.collections}
            if (method, path) == ("PUT", ""):
                if name in self.collections:
                    raise RefusedError(f"Collection `{name}` already exists!")
                self.collections[name] = Served(self._folder / uuid.uuid4().hex, body, self.limits)
                return True
            if name not in self.collections:
                raise RefusedError(f"Collection `{name}` doesn't exist!")
            if method == "DELETE":
                self.collections.pop(name).shard.close()
                return True
            collection = self.collections[name]
            result = getattr(collection, method.lower() + path.replace("/", "_"))(body)
            if self.builds_graphs and (method, path) == ("PUT", "/points"):
                collection.shard.optimize()
                assert collection.shard.info().indexed_vectors_count
            return result


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        name, path = re.match(r"/collections/([^/?]+)([^?]*)", self.path).groups()
        text = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            body = json.loads(text or "{}", parse_float=lossy_float)
            status, reply = 200, {"result": self.server.answer(self.command, name, path, body)}
        except RefusedError as error:
            status, reply = 400, {"status": {"error": str(error)}}
        data = json.dumps(reply, default=str).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_PUT = do_POST = do_DELETE = respond

    def log_message(self, *_):
        pass
