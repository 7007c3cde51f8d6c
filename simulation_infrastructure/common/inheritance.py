"""Finding out whether a subclass has overridden a method."""


def nearest_definer(kind: type, *methods: str) -> type:
    """The class itself or its nearest parent that defines any of the methods, or else `object`."""
    return next((owner for owner in kind.__mro__ if vars(owner).keys() & methods), object)
