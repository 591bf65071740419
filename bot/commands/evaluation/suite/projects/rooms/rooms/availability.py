def free_slots(schedule, room, start, end):
    """The (start, end) stretches of the window in which the room can be booked."""
    slots = []
    cursor = start
    for booking in schedule.in_room(room):
        if booking.end <= start or booking.start >= end:
            continue
        if booking.start > cursor:
            slots.append((cursor, booking.start))
        cursor = booking.end
    if cursor < end:
        slots.append((cursor, end))
    return slots


def suggest(schedule, people, start, end):
    """The name of the smallest free room that fits, or None."""
    for room in sorted(schedule.rooms.values(), key=lambda room: room.seats):
        taken = any(start < b.end and b.start < end for b in schedule.in_room(room.name))
        if room.seats >= people and not taken:
            return room.name
    return None
