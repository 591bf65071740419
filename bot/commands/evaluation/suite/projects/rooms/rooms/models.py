from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Room:
    name: str
    seats: int


@dataclass(frozen=True)
class Booking:
    id: int
    room: str
    title: str
    start: datetime
    end: datetime
