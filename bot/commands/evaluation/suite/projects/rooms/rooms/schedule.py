from .models import Booking


class Conflict(Exception):
    pass


class Schedule:
    def __init__(self, rooms):
        self.rooms = {room.name: room for room in rooms}
        self.bookings = {}
        self.next_id = 1

    def in_room(self, room):
        return sorted((b for b in self.bookings.values() if b.room == room), key=lambda b: b.start)

    def check(self, room, start, end):
        if room not in self.rooms:
            raise KeyError(room)
        if end <= start:
            raise ValueError("a booking must end after it starts")
        for other in self.in_room(room):
            if start < other.end and other.start < end:
                raise Conflict(f"{room} is taken by {other.title}")

    def book(self, room, title, start, end):
        self.check(room, start, end)
        booking = Booking(self.next_id, room, title, start, end)
        self.bookings[booking.id] = booking
        self.next_id += 1
        return booking

    def cancel(self, booking_id):
        del self.bookings[booking_id]
