"""The log line and the Event that tell of a change in a Lineage's or a Study's standing."""

import logging
import time
from datetime import UTC, datetime

from plasticity.kube.operator.api import Api
from plasticity.kube.operator.objects import EVENTS, Object, name_of, namespace_of, reference_to
from plasticity.kube.operator.pod_plan import timestamp
from plasticity.kube.operator.status import Standing

logger = logging.getLogger(__name__)


async def announce(api: Api, subject: Object, now: Standing) -> None:
    namespace, at = namespace_of(subject), timestamp(datetime.now(UTC))
    facts = {"tenant": namespace, subject["kind"].lower(): name_of(subject)}
    logger.info(now.message, extra=facts | {"state": now.state, "reason": now.reason})
    event = {
        "metadata": {"name": f"{name_of(subject)}.{time.time_ns():x}", "namespace": namespace},
        "involvedObject": reference_to(subject) | {"namespace": namespace},
        "type": "Warning" if now.state in ("Stalled", "BudgetReached", "CeilingReached") else "Normal",
        "reason": now.reason,
        "message": now.message[:1000],
        "source": {"component": "plasticity"},
        "firstTimestamp": at,
        "lastTimestamp": at,
        "count": 1,
    }
    await api.create(EVENTS, event)
