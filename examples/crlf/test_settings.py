import unittest

from settings import parse


class Parse(unittest.TestCase):
    def test_lf(self) -> None:
        self.assertEqual(parse("a=1\n\nb=x=y\n"), {"a": "1", "b": "x=y"})

    def test_crlf(self) -> None:
        self.assertEqual(parse("a=1\r\n\r\nb=2\r\n"), {"a": "1", "b": "2"})
