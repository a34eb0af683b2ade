"""Run by its path, in an interpreter that has no tooltrial. It is lent this package, and none of our libraries."""

import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    if sys.version_info[:2] < (3, 10):  # noqa: UP036
        sys.stderr.write("--python needs Python 3.10 or later, and " + sys.executable + " is older.")
        sys.exit(2)
    here = Path(__file__).resolve().parent
    sys.path[:] = [folder for folder in sys.path if Path(folder) != here]
    spec = importlib.util.spec_from_file_location("tooltrial", here.parents[1] / "__init__.py")
    assert spec is not None and spec.loader is not None
    sys.modules["tooltrial"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["tooltrial"])
    from tooltrial.servers.portable.child import main

    main()
