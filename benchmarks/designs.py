"""The real sizes of the groups, for simulations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evals.scores.answers import Answers, Ints
from evals.tasks.label_kinds import Classes

# Each cat's clips of brushing, isolation and food, by owner.
_OWNERS = {
    "SIM01": [
        (6, 4, 0), (6, 7, 12), (7, 10, 2), (7, 0, 8), (4, 32, 4), (7, 0, 0), (0, 10, 4), (4, 1, 0), (4, 10, 0),
        (12, 18, 9),
    ],
    "GIA01": [(26, 26, 2)], "DEL01": [(0, 45, 3)], "RIT01": [(0, 0, 5), (10, 10, 6)], "FED01": [(10, 3, 14)],
    "NAI01": [(4, 15, 8)], "ELI01": [(11, 0, 10)], "FER01": [(0, 20, 0)], "BEN01": [(4, 6, 4)], "GIO01": [(3, 1, 1)],
    "GIU01": [(2, 3, 0)],
}  # fmt: skip
_TEST_OWNERS = ("RIT01", "NAI01", "FER01", "BEN01", "GIO01", "GIU01")
# Each team's negative and positive calls, by the number of the pig, litter or pair. Some litters span three teams.
_TEAMS = {
    "ETHZ": {
        53: (18, 6), 55: (11, 10), 56: (10, 10), 57: (10, 10), 58: (10, 10), 59: (10, 10), 60: (10, 10), 61: (10, 10),
        62: (10, 10), 63: (10, 10), 64: (10, 10), 65: (10, 10), 66: (10, 10), 67: (10, 10), 68: (10, 10), 69: (10, 9),
        70: (19, 0), 71: (10, 9), 72: (10, 9), 73: (8, 10), 74: (10, 8), 76: (9, 8), 77: (10, 7), 78: (9, 8),
        79: (10, 7), 80: (10, 7), 81: (10, 6), 82: (9, 6), 89: (10, 0), 90: (8, 0),
    },
    "FBN": {
        4: (201, 0), 10: (159, 6), 13: (131, 12), 16: (107, 6), 17: (87, 23), 20: (85, 12), 21: (90, 6), 23: (71, 18),
        28: (71, 0), 31: (58, 12), 36: (35, 12), 40: (36, 0), 41: (29, 6), 42: (29, 6), 47: (29, 0), 91: (6, 0),
        92: (6, 0),
    },
    "IASPA": {
        0: (322, 0), 1: (207, 2), 2: (83, 0), 3: (62, 0), 5: (113, 73), 6: (106, 0), 7: (101, 6), 8: (101, 33),
        9: (110, 0), 11: (87, 0), 12: (80, 0), 15: (63, 20), 18: (75, 0), 19: (7, 95), 22: (93, 0), 24: (8, 79),
        26: (85, 0), 29: (36, 0), 32: (58, 0), 34: (3, 53), 39: (39, 0), 43: (33, 0), 44: (22, 11), 46: (31, 0),
        51: (23, 3), 52: (0, 25), 83: (14, 0), 85: (0, 13), 87: (9, 3), 88: (0, 11), 93: (4, 0), 96: (3, 0),
        97: (1, 0),
    },
    "IASPB": {
        0: (0, 141), 1: (0, 137), 2: (0, 63), 3: (0, 100), 6: (0, 32), 7: (0, 39), 8: (0, 36), 9: (0, 28),
        11: (0, 23), 12: (0, 43), 15: (0, 14), 18: (0, 30), 29: (0, 10),
    },
    "IASPC": {
        0: (42, 0), 2: (81, 0), 3: (48, 0), 6: (43, 0), 7: (33, 0), 9: (30, 0), 11: (41, 0), 12: (22, 0), 15: (25, 0),
        29: (25, 0), 35: (50, 0), 50: (27, 0),
    },
    "NMBU": {
        14: (113, 16), 25: (65, 22), 27: (79, 6), 30: (53, 18), 33: (53, 4), 37: (29, 15), 38: (43, 0), 45: (31, 1),
        48: (28, 0), 49: (27, 1), 54: (15, 9), 75: (16, 2), 84: (14, 0), 86: (11, 2), 94: (4, 0), 95: (4, 0),
    },
}  # fmt: skip


@dataclass(frozen=True)
class Design:
    counts: Ints
    """This counts the rows by site, animal and class."""
    group_of: Ints | None = None
    """This gives each animal's group, unless each is a group by itself."""

    def rows(self) -> Answers:
        """Return each row, answered rightly."""
        cells = np.repeat(np.arange(self.counts.size), self.counts.ravel())
        site, animal, target = np.unravel_index(cells, self.counts.shape)
        group, sites = (
            animal if self.group_of is None else self.group_of[animal],
            site if len(self.counts) > 1 else None,
        )
        facet, weight = np.zeros_like(group), np.ones(len(group))
        return Answers(Classes(), self.counts.shape[2], group, target, target, facet, weight, site=sites, animal=animal)


def _households(owners: Sequence[str]) -> Design:
    cats = [_OWNERS[owner] for owner in owners]
    return Design(np.concatenate(cats)[None], np.repeat(np.arange(len(cats)), list(map(len, cats))))


CATMEOWS = _households(list(_OWNERS))
SOUNDWEL = Design(np.array([[team.get(group, (0, 0)) for group in range(98)] for team in _TEAMS.values()]))
DESIGNS = {
    "CatMeows, all owners": CATMEOWS,
    "CatMeows, test owners": _households(_TEST_OWNERS),
    "SoundWel, identified": SOUNDWEL,
    "8 equal groups": Design(np.full((1, 8, 3), 7)),
    "30 equal groups": Design(np.full((1, 30, 3), 7)),
}
FITTED_DESIGNS = {
    "CatMeows' owners": CATMEOWS,
    "40 animals, both labels": Design(np.full((1, 40, 2), 5)),
    "40 animals, one label": Design(np.tile(10 * np.eye(2, dtype=np.intp), (20, 1))[None]),
    "20 animals, one label": Design(np.tile(10 * np.eye(2, dtype=np.intp), (10, 1))[None]),
    "SoundWel's groups": SOUNDWEL,
}
# The pigs of each group, by institute. Each pig has four samples of cortisol.
_PIGWEB = ([2, 2, 2, 2, 3, 3, 3, 3], [4, 7, 12, 12], [2, *[3] * 7], [3, 3, *[4] * 10])


def _pens(institutes: Sequence[Sequence[int]]) -> Design:
    sites = np.repeat(np.arange(len(institutes)), list(map(sum, institutes)))
    sizes = np.concatenate(institutes)
    counts = 4 * (sites == np.arange(len(institutes))[:, None])
    return Design(counts[:, :, None], np.repeat(np.arange(len(sizes)), sizes))


MEASURED_DESIGNS = {
    "PigWeb's groups": _pens(_PIGWEB),
    "CatMeows' owners": Design(CATMEOWS.counts.sum(axis=2, keepdims=True), CATMEOWS.group_of),
    "40 animals": Design(np.full((1, 40, 1), 10)),
    "20 animals": Design(np.full((1, 20, 1), 10)),
}
