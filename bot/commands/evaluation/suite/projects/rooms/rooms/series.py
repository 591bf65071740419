from calendar import monthrange
from datetime import timedelta


def following(moment, every):
    if every == "week":
        return moment + timedelta(weeks=1)
    year, month = divmod(moment.year * 12 + moment.month, 12)
    return moment.replace(year=year, month=month + 1, day=min(moment.day, monthrange(year, month + 1)[1]))


def book_series(schedule, room, title, start, end, every, count):
    """Book `count` meetings, one every "week" or "month"."""
    bookings = []
    for _ in range(count):
        bookings.append(schedule.book(room, title, start, end))
        start, end = following(start, every), following(end, every)
    return bookings
