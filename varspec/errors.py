"""The exceptions that varspec raises."""


class VarspecError(Exception):
    """Base of every exception that varspec raises on purpose."""


class SetupError(VarspecError):
    """The call or the set-up is wrong. The message names the cause and the fix; exit status 2."""


class AdapterError(VarspecError):
    """An adapter broke the protocol during a run. The case gets the verdict `error`."""

    def __init__(self, message: str, route: str = "") -> None:
        super().__init__(message)
        self.route = route
        """The route whose own line raised, if that is the cause."""


def cause_of(error: BaseException) -> str:
    """What the error was first raised from, to follow its own text. Empty if that adds nothing."""
    chain = [error]
    while (cause := chain[-1].__cause__) is not None and cause not in chain:
        chain.append(cause)
    text = " ".join(str(chain[-1]).split())[:200]
    if chain[-1] is error or (text and text in " ".join(str(error).split())[:200]):
        return ""
    return f" (caused by {f'{type(chain[-1]).__name__}: {text}'.removesuffix(': ')})"
