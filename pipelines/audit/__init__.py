"""Looking for leakage in anyone's dataset of Parquet splits."""

from pipelines.audit.report import Finding, Report
from pipelines.audit.run import audit

__all__ = ["Finding", "Report", "audit"]
