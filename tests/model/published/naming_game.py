"""Baronchelli et al. (2006), Sharp transition towards shared vocabularies. J. Stat. Mech., P06014."""

import string
from collections import Counter

import henad

VOWELS = "aeiou"
CONSONANTS = [letter for letter in string.ascii_lowercase if letter not in VOWELS]


class Speaker(henad.Node):
    words: set[str]

    def invent(self):
        return "".join(self.rng.choice(CONSONANTS) + self.rng.choice(VOWELS) for _ in range(3)).capitalize()

    def speak_to(self, hearer):
        if not self.words:
            self.words.add(self.invent())
        word = self.rng.choice(sorted(self.words))
        if word in hearer.words:
            self.words = {word}
            hearer.words = {word}
            return True
        hearer.words |= {word}
        return False


class NamingGame(henad.NetworkModel):
    id = "naming_game"
    agents = [Speaker]
    people = henad.Int(100, min=5, live=False)
    outcomes: list[bool]
    stats = {
        "Different words": lambda model: len(set().union(*(speaker.words for speaker in model.all(Speaker)))),
        "Commonest": "commonest",
        "Success": lambda model: sum(model.outcomes) / len(model.outcomes) if model.outcomes else None,
    }

    def init(self):
        for _ in range(self.people):
            self.spawn(Speaker)
        self.link_preferentially(2)

    def step(self):
        self.outcomes = [speaker.speak_to(self.rng.choice(speaker.neighbours)) for speaker in self.shuffled(Speaker)]

    @property
    def commonest(self):
        counts = Counter(word for speaker in self.all(Speaker) for word in speaker.words)
        try:
            (_, count), *_ = counts.most_common(1)
        except ValueError:
            return 0
        return count
