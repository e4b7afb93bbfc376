"""``python -m rgd_repro.runner.refresh`` makes again the small files that derive from the code.

They are the record of the profiles, the method chapters' dataset, and the README's picture.
"""

import json

import xarray as xr

from rgd_repro.experiments import NAMES, openings
from rgd_repro.files import RESULTS, SHIPPED
from rgd_repro.plots.openings import PANELS
from rgd_repro.runner import provenance, storage
from rgd_repro.runner.parameters import RELEASED, profiles

if __name__ == "__main__":
    record = provenance.record("auto")
    RELEASED.write_text(json.dumps({name: profiles(name) for name in NAMES}, indent=1) + "\n")
    both = xr.merge([openings.decoder(), openings.flow()]).assign_attrs(record)
    (RESULTS / "openings.nc").unlink(missing_ok=True)
    storage.write(both, RESULTS / "openings.nc")
    picture = PANELS["decoder"].render(both, dpi=70)
    assert isinstance(picture.content, bytes)
    (SHIPPED / "book/static/tree.png").write_bytes(picture.content)
