"""Show users' text, such as file names, as nothing but text."""

import re

# Control characters, line separators, the overrides that reverse text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_RAW_BYTES = range(0xDC80, 0xDD00)  # how Python holds the bytes of a name that is not UTF-8


def printable(text: str, *, keep_bytes: bool = False) -> str:
    """One line, with backslash escapes for whatever a terminal would obey or cannot show."""

    def escape(found: re.Match[str]) -> str:
        code = ord(found[0])
        if code in _RAW_BYTES:
            return found[0] if keep_bytes else f"\\x{code & 0xFF:02x}"
        return ascii(found[0])[1:-1]

    return _UNSAFE.sub(escape, text)
