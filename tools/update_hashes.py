"""Store the hashes that `python -m strictops verify` holds every machine to.

Run `python -m tools.update_hashes` when a change is meant to move results, once the accuracy tests
pass. It lists the hashes that change.
"""

import json

from strictops import verify

if __name__ == "__main__":
    found = verify.hashes("cpu", progress=True)
    changed = verify.differences(found)
    verify.HASHES.write_text(json.dumps(found, indent=0, sort_keys=True) + "\n")
    print(*changed, f"{len(changed)} of {len(found)} hashes changed", sep="\n")
