"""The Dagster side: resources, and one factory that makes every dataset's assets."""
