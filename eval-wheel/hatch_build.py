"""Takes the thin wheel's version and dependencies from the main project, so that the two cannot drift apart."""

import re
import tomllib
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class MainProject(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        main = tomllib.loads(Path(self.root, "../pyproject.toml").read_text("utf-8"))["project"]
        left_out = Path(self.root, "../evals/package/only_for_building.txt").read_text("utf-8").split()
        metadata["version"], metadata["requires-python"] = main["version"], main["requires-python"]
        metadata["dependencies"] = [need for need in main["dependencies"] if re.split("[<>=]", need)[0] not in left_out]
        metadata["optional-dependencies"] = {
            name: main["optional-dependencies"][name] for name in self.config["extras"]
        }
