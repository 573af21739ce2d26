import sys

from evals.compare.cli import main

sys.exit(main())
