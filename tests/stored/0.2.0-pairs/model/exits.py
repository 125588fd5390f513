import henad


class Exits(henad.PlainModel):
    id = "exits"
    exits = henad.DataFile("exits.csv")
    stats = {"Sum": lambda self: self.exits[:, 1].sum()}

    def init(self):
        pass

    def step(self):
        pass
