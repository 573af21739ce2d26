import argparse
import json
from dataclasses import asdict

from pipelines.audit.options import Options
from pipelines.audit.report import format_report
from pipelines.audit.run import audit


def run(args: argparse.Namespace) -> int:
    options = Options(args.group, args.label, args.split_column, args.file, args.media, args.pattern, args.config)
    report = audit(args.dataset, options, sample=args.sample)
    print(json.dumps(asdict(report), indent=1) if args.json else format_report(report))
    return 0 if report.complete and not report.findings else 1
