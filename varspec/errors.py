"""The exceptions that varspec raises."""


class VarspecError(Exception):
    """Base of every exception that varspec raises on purpose."""


class SetupError(VarspecError):
    """The call or the set-up is wrong. The message names the cause and the fix; exit status 2."""


class AdapterError(VarspecError):
    """An adapter broke the protocol during a run. The case gets the verdict `error`."""
