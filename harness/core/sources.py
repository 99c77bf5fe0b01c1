from typing import Any

from harness.core.settings import FileSource


def gather_source(section: Any) -> Any:
    """Lets a source's keys stand beside `file:` in a section that has keys of its own too."""
    if not isinstance(section, dict) or "file" not in section or isinstance(section["file"], dict):
        return section
    source = {key: item for key, item in section.items() if key in FileSource.model_fields}
    return {key: item for key, item in section.items() if key not in source} | {"file": source}
