import unittest

from shortlinks.slugs import is_valid


class SlugRules(unittest.TestCase):
    def test_accepted(self):
        for slug in ["abc", "a-b", "Q3-plan-2026", "007", "a" * 32, "apis", "admin-guide"]:
            self.assertTrue(is_valid(slug), slug)

    def test_shape(self):
        for slug in ["", "ab", "a" * 33, "a-" * 16 + "a", "-abc", "abc-", "a--b"]:
            self.assertFalse(is_valid(slug), slug)

    def test_characters(self):
        for slug in ["a_b", "a b", "docs\n", "año", "abc\u0663", "\u212aey"]:
            self.assertFalse(is_valid(slug), repr(slug))

    def test_reserved(self):
        for slug in ["api", "API", "Health", "admin", "aDmIn"]:
            self.assertFalse(is_valid(slug), slug)
