"""The shop behind the agent's tools. Its records are in shop.yaml."""

import json
import re
from datetime import date, timedelta
from importlib.resources import files
from operator import mul
from typing import Any

import yaml
from langchain_core.tools import BaseTool, StructuredTool

from tierscope_console.demo.embedder import embed

_DAYS_FROM_TODAY = re.compile(r"<([+-]\d+)d>")
_WARRANTY = timedelta(days=730)


class Shop:
    def __init__(self, today: date) -> None:
        text = files(__package__).joinpath("shop.yaml").read_text(encoding="utf-8")
        dated = _DAYS_FROM_TODAY.sub(lambda days: str(today + timedelta(days=int(days[1]))), text)
        self._records = yaml.safe_load(dated)
        self._today = today

    def tools(self) -> list[BaseTool]:
        actions = (
            self.lookup_order,
            self.lookup_refund,
            self.track_parcel,
            self.search_help,
            self.search_catalog,
            self.stock_by_store,
            self.read_page,
            self.issue_refund,
            self.claim_warranty,
        )
        return [StructuredTool.from_function(action) for action in actions]

    def product_names(self) -> list[str]:
        return [product["name"] for product in self._table("products")]

    def is_under_warranty(self, order_id: str) -> bool:
        placed: date = self._records["orders"][order_id]["placed"]
        return self._today - placed < _WARRANTY

    def lookup_order(self, order_id: str) -> str:
        """Get an order with its items, payment and parcel."""
        order = self._records["orders"][order_id]
        items = [product for product in self._table("products") if product["sku"] in order["items"]]
        total = sum(item["price_usd"] for item in items)
        return _json({"order_id": order_id, **order, "items": items, "total_usd": total})

    def lookup_refund(self, refund_number: str) -> str:
        """Get the status and history of a refund. Needs the number from the customer's return slip."""
        return _json({"refund_number": refund_number, **self._records["refunds"][refund_number]})

    def track_parcel(self, tracking_number: str) -> str:
        """Ask the carrier for every scan of a parcel."""
        scans = self._records["parcels"].get(tracking_number)
        if scans is None:
            raise TimeoutError(f"the carrier did not answer for {tracking_number} within 30 s")
        return _json([dict(zip(("date", "place", "event"), scan, strict=True)) for scan in scans])

    def search_help(self, query: str) -> str:
        """Search the help centre for policies and instructions."""
        return _json(_nearest(query, self._table("articles"), count=4))

    def search_catalog(self, query: str) -> str:
        """Search the catalog for products, with prices, sizes and weights."""
        return _json(_nearest(query, self._table("products"), count=5))

    def stock_by_store(self) -> str:
        """List the stock of every product in every store."""
        return _json(
            [
                {"store": store, "sku": product["sku"], "name": product["name"], "in_stock": count}
                for store, counts in self._records["stock"].items()
                for product, count in zip(self._table("products"), counts, strict=True)
            ]
        )

    def read_page(self, url: str) -> str:
        """Read the text of a web page."""
        return str(self._records["pages"][url])

    def issue_refund(self, order_id: str, amount_usd: float, reason: str) -> str:
        """Refund an amount to the order's payment method, once staff have approved it."""
        return _json({"order_id": order_id, "refunded_usd": amount_usd, "reason": reason, "status": "sent"})

    def claim_warranty(self, order_id: str, fault: str) -> str:
        """Hand a faulty product to the warranty desk, which checks the cover and files a claim."""
        return _json({"claim": order_id.replace("FW", "WC"), "fault": fault, "remedy": "free repair"})

    def _table(self, name: str) -> list[dict[str, Any]]:
        columns, *rows = self._records[name]
        return [dict(zip(columns, row, strict=True)) for row in rows]


def _nearest(query: str, records: list[dict[str, Any]], count: int) -> list[dict[str, Any]]:
    wanted, *vectors = embed([query, *(" ".join(map(str, record.values())) for record in records)])
    scores = [sum(map(mul, wanted, vector)) for vector in vectors]
    return [records[index] for index in sorted(range(len(records)), key=lambda index: -scores[index])[:count]]


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)
