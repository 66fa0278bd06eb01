"""Run AIF360's bias scan on a Parquet file, and print its result and CPU time as JSON.

This imports nothing of paritywatch, so that it can run in an environment of its own.
"""

import json
import logging
import sys
import time

import pandas as pd

if __name__ == "__main__":
    logging.disable(logging.WARNING)  # AIF360 lists the optional packages that it misses.
    from aif360.detectors.mdss_detector import bias_scan

    table = pd.read_parquet(sys.argv[1])
    labels, scores = table.pop("label"), table.pop("score")
    started = time.process_time()
    subset, _ = bias_scan(table, labels, scores, favorable_value=1, overpredicted=False)
    print(json.dumps({"seconds": time.process_time() - started, "subset": subset}, default=str))
