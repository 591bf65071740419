from datetime import timedelta


def busy_minutes(schedule, room, day):
    """How long the room is out of use on that day."""
    today = [b for b in schedule.in_room(room) if b.start.date() == day]
    return sum((b.end - b.start) // timedelta(minutes=1) for b in today)
