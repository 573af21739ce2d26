import gc
import sys

from pipelines.cli import main

if __name__ == "__main__":
    # Rows and imported modules live to the end. Searching them for garbage, then and meanwhile, costs a second.
    gc.set_threshold(50_000)
    status = main()
    gc.freeze()
    sys.exit(status)
