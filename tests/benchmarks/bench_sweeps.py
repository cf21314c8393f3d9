"""The cases of the tests' sweeps that are marked as long."""

import subprocess
import sys

from measuring import ROOT, report


def sweeps():
    status = subprocess.call([sys.executable, "-m", "pytest", "-q", "-m", "long"], cwd=ROOT)
    report("Exit status of pytest on the long sweeps", status, "", at_most=0)


BENCHMARKS = {"sweeps": sweeps}
