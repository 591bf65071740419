import json
from datetime import datetime

from .models import Booking, Room
from .schedule import Schedule


def dumps(schedule):
    rooms = [{"name": room.name, "seats": room.seats} for room in schedule.rooms.values()]
    bookings = [
        [b.id, b.room, b.title, b.start.isoformat(), b.end.isoformat()] for b in schedule.bookings.values()
    ]
    return json.dumps({"rooms": rooms, "bookings": bookings, "next_id": schedule.next_id})


def loads(text):
    data = json.loads(text)
    schedule = Schedule(Room(room["name"], room["seats"]) for room in data["rooms"])
    for number, room, title, *times in data["bookings"]:
        schedule.bookings[number] = Booking(number, room, title, *map(datetime.fromisoformat, times))
    schedule.next_id = data["next_id"]
    return schedule
