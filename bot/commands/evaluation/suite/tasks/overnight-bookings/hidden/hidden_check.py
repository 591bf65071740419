import unittest
from datetime import date, datetime

from rooms.agenda import agenda
from rooms.models import Room
from rooms.schedule import Schedule
from rooms.usage import busy_minutes


class Overnight(unittest.TestCase):
    def setUp(self):
        self.schedule = Schedule([Room("Hall", 20)])

    def book(self, title, start, end):
        self.schedule.book("Hall", title, datetime.fromisoformat(start), datetime.fromisoformat(end))

    def day(self, text):
        day = date.fromisoformat(text)
        return agenda(self.schedule, "Hall", day), busy_minutes(self.schedule, "Hall", day)

    def test_each_day_has_its_part(self):
        self.book("Demo", "2026-03-01 11:00", "2026-03-01 11:30")
        self.book("Hack", "2026-02-27 18:00", "2026-03-01 10:00")
        self.assertEqual(self.day("2026-02-26"), ([], 0))
        self.assertEqual(self.day("2026-02-27"), (["18:00-24:00 Hack"], 360))
        self.assertEqual(self.day("2026-02-28"), (["00:00-24:00 Hack"], 1440))
        self.assertEqual(self.day("2026-03-01"), (["00:00-10:00 Hack", "11:00-11:30 Demo"], 630))

    def test_exactly_midnight(self):
        self.book("Late", "2026-03-02 22:00", "2026-03-03 00:00")
        self.book("Early", "2026-03-04 00:00", "2026-03-04 01:00")
        self.assertEqual(self.day("2026-03-02"), (["22:00-24:00 Late"], 120))
        self.assertEqual(self.day("2026-03-03"), ([], 0))
        self.assertEqual(self.day("2026-03-04"), (["00:00-01:00 Early"], 60))
