"""Collects the contracts of the built-in datasets, each of which has a module here."""

from data_contracts.catalog import catmeows, dog_pain, horse_grimace, laying_hen, soundwel, ungulate
from data_contracts.contract import Contract

CONTRACTS: dict[str, Contract] = {
    module.CONTRACT.name: module.CONTRACT
    for module in (catmeows, soundwel, laying_hen, ungulate, dog_pain, horse_grimace)
}
