"""Analytics that no single endpoint gives."""

import asyncio
from typing import Annotated

from pydantic import Field

from .api import Api
from .runtime.extend import tool

Months = Annotated[list[str], Field(min_length=1, max_length=12, examples=[["2027-06"]])]


@tool(read_only=True, category="Analytics", intent_examples=["How full is the loft this summer?"])
async def occupancy(api: Api, home_id: int, months: Months) -> dict[str, float]:
    """Gives the share of booked nights in each month, written as YYYY-MM."""
    calendars = await asyncio.gather(*(api.get_calendar(home_id=home_id, month=m) for m in months))
    return {
        month: round(sum(night["booked"] for night in nights) / max(len(nights), 1), 2)
        for month, nights in zip(months, calendars, strict=True)
    }


@tool(read_only=True, category="Analytics", intent_examples=["What has the loft earned?"])
async def revenue(api: Api, home_id: int) -> dict[str, int]:
    """Sums a home's earnings by booking channel, in cents."""
    totals: dict[str, int] = {}
    for entry in await api.list_ledger(home_id=home_id):
        totals[entry["channel"]] = totals.get(entry["channel"], 0) + entry["cents"]
    return totals
