"""When a call is sent again.

botocore has one limit for all failures. A busy table is worth half a minute's wait, but a mistyped
endpoint is not, so its limit stays low and this hook goes on where DynamoDB itself asks for another try.
"""

from typing import Any

BUSY = frozenset(
    {
        "ProvisionedThroughputExceededException",
        "RequestLimitExceeded",
        "ThrottlingException",
        "LimitExceededException",
        "TransactionConflictException",
        "ReplicatedWriteConflictException",
    }
)
"""With these codes, DynamoDB says that it did nothing and that the same call may succeed later."""
IN_DOUBT = "InDoubt"
"""A key of the reply: whether any attempt ended in a way that leaves open if it was carried out."""

FIRST_DELAY = 0.05
_LONGEST_DELAY = 5.0
_ATTEMPTS = 12
_UNANSWERED_ATTEMPTS = 3


def delay(response: Any, attempts: int, request_dict: dict[str, Any], **_: Any) -> float | None:
    """The seconds to wait before the next attempt. None leaves the decision to botocore."""
    call = request_dict["context"]
    if response is None:
        call[IN_DOUBT] = True
        call["unanswered"] = call.get("unanswered", 0) + 1
        again = call["unanswered"] < _UNANSWERED_ATTEMPTS
    else:
        http, reply = response
        again = http.status_code >= 500 or reply.get("Error", {}).get("Code") in BUSY
        # A success is sent again if its checksum is wrong.
        reply[IN_DOUBT] = call[IN_DOUBT] = call.get(IN_DOUBT) or not 400 <= http.status_code < 500
    return (
        min(FIRST_DELAY * 2.0 ** (attempts - 1), _LONGEST_DELAY) if again and attempts < _ATTEMPTS else None
    )
