import sys

from evals.report.cli import main

sys.exit(main())
