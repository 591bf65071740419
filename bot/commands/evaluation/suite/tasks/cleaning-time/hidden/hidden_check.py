import json
import unittest
from datetime import date, datetime

from rooms import storage
from rooms.agenda import agenda
from rooms.availability import free_slots, suggest
from rooms.models import Room
from rooms.schedule import Conflict, Schedule
from rooms.usage import busy_minutes


def at(clock):
    return datetime.fromisoformat(f"2026-03-02 {clock}")


class Cleaning(unittest.TestCase):
    def setUp(self):
        self.schedule = Schedule([Room("Lab", 4, cleanup=15), Room("Hall", 20)])
        self.booking = self.schedule.book("Lab", "Tasting", at("10:00"), at("11:00"))

    def free(self, start, end):
        return [f"{a:%H:%M}-{b:%H:%M}" for a, b in free_slots(self.schedule, "Lab", at(start), at(end))]

    def test_too_close_on_either_side(self):
        for start, end in [("11:14", "12:00"), ("09:00", "09:46")]:
            self.assertEqual(suggest(self.schedule, 2, at(start), at(end)), "Hall")
            with self.assertRaises(Conflict):
                self.schedule.book("Lab", "Retro", at(start), at(end))

    def test_just_enough_time(self):
        for start, end in [("11:15", "12:00"), ("09:00", "09:45")]:
            self.assertEqual(suggest(self.schedule, 2, at(start), at(end)), "Lab")
            self.assertEqual(self.schedule.book("Lab", "Retro", at(start), at(end)).end, at(end))

    def test_free_slots(self):
        self.schedule.book("Lab", "Retro", at("11:30"), at("12:00"))
        self.assertEqual(self.free("09:00", "13:00"), ["09:00-09:45", "12:15-13:00"])

    def test_meetings_just_outside_the_window(self):
        self.assertEqual(self.free("11:05", "12:00"), ["11:15-12:00"])
        self.assertEqual(self.free("09:00", "09:55"), ["09:00-09:45"])
        self.assertEqual(self.free("11:00", "11:15"), [])

    def test_a_saved_day(self):
        self.schedule.book("Hall", "Talk", at("10:00"), at("11:00"))
        saved, day = storage.loads(storage.dumps(self.schedule)), date(2026, 3, 2)
        self.assertEqual(agenda(saved, "Lab", day), ["10:00-11:00 Tasting", "11:00-11:15 (cleaning)"])
        self.assertEqual(agenda(saved, "Hall", day), ["10:00-11:00 Talk"])
        self.assertEqual(busy_minutes(saved, "Lab", day), 75)

    def test_old_data(self):
        old = {"rooms": [{"name": "Lab", "seats": 4}], "bookings": [], "next_id": 1}
        self.assertEqual(storage.loads(json.dumps(old)).rooms["Lab"].cleanup, 0)
