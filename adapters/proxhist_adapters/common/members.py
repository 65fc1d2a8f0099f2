"""A member of a group of copies, in words."""

from proxhist_index.copies import Member


def relation_text(member: Member) -> str:
    """Such as "version: cropped, tone, at 10,20,310,220"."""
    told = [*member.differences, *([f"at {','.join(map(str, member.box))}"] if member.box else [])]
    return f"{member.kind}: {', '.join(told)}" if told else member.kind


def facts_text(member: Member) -> str:
    """Such as "600 × 400, JPEG, 72 KB"."""
    facts = member.picture
    size = f"{facts['width']} × {facts['height']}" if {"width", "height"} <= facts.keys() else None
    stored = f"{max(facts['bytes'] / 1000, 1):,.0f} KB" if "bytes" in facts else None
    return ", ".join(filter(None, (size, facts.get("format"), stored, facts.get("taken"))))
