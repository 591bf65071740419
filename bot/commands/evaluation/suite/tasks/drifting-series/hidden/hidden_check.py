import unittest
from datetime import datetime, timedelta

from rooms.models import Room
from rooms.schedule import Conflict, Schedule
from rooms.series import book_series

at = datetime.fromisoformat


class Series(unittest.TestCase):
    def setUp(self):
        self.schedule = Schedule([Room("Hall", 20)])

    def series(self, start, hours, every, count):
        return book_series(
            self.schedule, "Hall", "Close", at(start), at(start) + timedelta(hours=hours), every, count
        )

    def test_the_day_comes_back(self):
        days = [str(b.start.date()) for b in self.series("2027-12-31 09:00", 1, "month", 5)]
        self.assertEqual(days, ["2027-12-31", "2028-01-31", "2028-02-29", "2028-03-31", "2028-04-30"])

    def test_overnight_meetings_keep_their_length(self):
        lengths = [b.end - b.start for b in self.series("2026-01-30 23:00", 2, "month", 4)]
        self.assertEqual(lengths, [timedelta(hours=2)] * 4)

    def test_weekly(self):
        self.assertEqual([b.start.day for b in self.series("2026-01-24 09:00", 1, "week", 3)], [24, 31, 7])

    def test_a_clash_books_nothing(self):
        other = self.schedule.book("Hall", "Close", at("2026-03-16 09:30"), at("2026-03-16 11:00"))
        with self.assertRaises(Conflict):
            self.series("2026-03-02 09:00", 1, "week", 4)
        self.assertEqual(self.schedule.in_room("Hall"), [other])

    def test_a_series_that_clashes_with_itself_books_nothing(self):
        with self.assertRaises(Conflict):
            self.series("2026-03-02 09:00", 8 * 24, "week", 2)
        self.assertEqual(self.schedule.in_room("Hall"), [])
