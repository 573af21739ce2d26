import sys

from evals.package.cli import main

sys.exit(main())
