"""Reads settings, one `key=value` a line."""


def parse(text: str) -> dict[str, str]:
    settings = {}
    for line in text.split("\n"):
        if line:
            key, value = line.split("=", 1)
            settings[key] = value
    return settings
