import dataclasses


@dataclasses.dataclass
class Item:
    weight: int
    chosen: bool = False

    def __lt__(self, other):
        return self.weight < other.weight
