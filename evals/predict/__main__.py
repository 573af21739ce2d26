import sys

from evals.predict.cli import main

sys.exit(main())
