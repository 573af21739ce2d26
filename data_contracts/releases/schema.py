"""Makes the shards' Arrow schema, as the `datasets` library writes it."""

import pyarrow as pa

from data_contracts.contract import Contract
from data_contracts.support.library_cache import computed_once

_DTYPES = {"string": "string", "int": "int64", "float": "float64", "bool": "bool"}


def arrow_schema(contract: Contract) -> pa.Schema:
    types = {column.name: column.type for column in contract.columns}

    def compute() -> bytes:
        from datasets import Audio, Features, Image, Value

        # Decoding audio would make `datasets` demand torch and FFmpeg.
        features = {"audio": Audio(decode=False), "image": Image()} | {k: Value(v) for k, v in _DTYPES.items()}
        return bytes(Features({name: features[kind] for name, kind in types.items()}).arrow_schema.serialize())

    return pa.ipc.read_schema(pa.py_buffer(computed_once("datasets", f"schema {types}", compute)))
