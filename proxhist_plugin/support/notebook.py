"""Results that a notebook shows as pictures."""

import io


class Drawn:
    """A plugin's `proxhist_draw` draws it, since drawing belongs to the adapters."""

    __slots__ = ()

    def _repr_png_(self) -> bytes | None:
        from proxhist_plugin.registry import plugin_manager

        image, saved = plugin_manager().hook.proxhist_draw(result=self), io.BytesIO()
        if image is None:
            return None
        image.save(saved, "PNG")
        return saved.getvalue()
