import argparse
import json
from dataclasses import asdict

from pipelines.audit.options import Options
from pipelines.audit.report import format_report
from pipelines.audit.run import audit


def run(args: argparse.Namespace) -> int:
    options = Options(args.group, args.label, args.split_column, args.file, args.media, args.pattern)
    report = audit(args.dataset, options, sample=args.sample)
    print(json.dumps(asdict(report), indent=1) if args.json else format_report(report))
    return 1 if report.findings else 0
