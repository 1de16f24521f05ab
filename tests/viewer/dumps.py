"""What write_dumps.c left in the current folder."""
from pathlib import Path

APIS: list[str] = [api for api in ("vulkan", "d3d12") if Path(f"{api}-after.json").exists()]
if not APIS:
    raise SystemExit("no dumps in the current folder: run this through ctest, which writes them first")

LONG_PATH = "assets/levels/harbour/buildings/warehouse_district/materials/corrugated_iron_roof_weathered_"

# Of API-names.json, largest first.
NAMES: list[str] = [
    "<img src=x onerror=\"document.title='run'\">",
    'say "hi" \\ & </script>',
    "line\nbreak\x01",
    "地形 אב 🌋",
    "Café",
    "caf\ufffd",
    "__proto__",
    "two  spaces",
    LONG_PATH + "albedo",
    LONG_PATH + "normal",
]


def dump_path(what: str, api: str = APIS[0]) -> Path:
    return Path(f"{api}-{what}.json").resolve()
