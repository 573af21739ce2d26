import argparse
import json
from dataclasses import asdict

from pipelines.audit.report import format_report
from pipelines.audit.run import audit


def run(args: argparse.Namespace) -> int:
    report = audit(args.dataset, groups=args.group, label=args.label, sample=args.sample)
    print(json.dumps(asdict(report), indent=1) if args.json else format_report(report))
    return 1 if report.findings else 0
