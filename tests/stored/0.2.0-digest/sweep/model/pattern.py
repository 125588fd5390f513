import dataclasses
import os
import re

import henad

PATTERN = re.compile(os.environ.get("TEST_PATTERN", "n"))


@dataclasses.dataclass
class Word:
    text: str


class Pattern(henad.PlainModel):
    id = "pattern"
    stats = {"Matches": "matches"}

    def init(self):
        self.matches = len(PATTERN.findall(Word("banana").text))

    def step(self):
        pass
