import unittest
from datetime import datetime, timedelta

from rooms import storage
from rooms.agenda import agenda
from rooms.availability import free_slots, suggest
from rooms.durations import parse_duration
from rooms.models import Room
from rooms.schedule import Conflict, Schedule
from rooms.series import book_series
from rooms.usage import busy_minutes


def at(clock):
    return datetime.fromisoformat(f"2026-03-02 {clock}")


class Rooms(unittest.TestCase):
    def setUp(self):
        self.schedule = Schedule([Room("Attic", 4), Room("Hall", 20)])
        self.schedule.book("Attic", "Standup", at("09:00"), at("10:00"))

    def test_duration(self):
        self.assertEqual(parse_duration("45m"), timedelta(minutes=45))

    def test_overlap(self):
        with self.assertRaises(Conflict):
            self.schedule.book("Attic", "Retro", at("09:30"), at("10:30"))

    def test_availability(self):
        self.assertEqual(
            free_slots(self.schedule, "Attic", at("09:00"), at("12:00")), [(at("10:00"), at("12:00"))]
        )
        self.assertEqual(suggest(self.schedule, 3, at("09:00"), at("09:30")), "Hall")

    def test_series(self):
        booked = book_series(self.schedule, "Hall", "Town hall", at("11:00"), at("12:00"), "month", 3)
        self.assertEqual([b.start.month for b in booked], [3, 4, 5])

    def test_a_saved_day(self):
        saved, day = storage.loads(storage.dumps(self.schedule)), at("00:00").date()
        self.assertEqual(agenda(saved, "Attic", day), ["09:00-10:00 Standup"])
        self.assertEqual(busy_minutes(saved, "Attic", day), 60)
