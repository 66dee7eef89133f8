"""What a result says of a withheld reply."""

from ..masks.replies import WITHHELD

__all__ = ["WITHHELD"]
