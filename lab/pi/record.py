"""Records the pi fixtures from the real CLI, which needs Node 22.19 or later."""

from lab.pi.cases import CASES
from lab.pi.recorder import record

if __name__ == "__main__":
    record("pi", CASES)
