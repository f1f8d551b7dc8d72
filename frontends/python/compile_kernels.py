"""Run by the build as `compile_kernels.py FOLDER SOURCE`, in the project's folder.

It reads FOLDER/job.json, and writes FOLDER/result.json.
"""

import sys
from pathlib import Path

from crosswarp_kernels.driver import main

main(Path(sys.argv[1]), Path(sys.argv[2]))
