"""The text on the screen beside each door."""


def agenda(schedule, room, day):
    today = [b for b in schedule.in_room(room) if b.start.date() == day]
    return [f"{b.start:%H:%M}-{b.end:%H:%M} {b.title}" for b in today]
