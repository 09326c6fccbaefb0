"""The package's exceptions."""


class Error(Exception):
    """Every failure that fovea reports. By itself, a model that cannot be downloaded or loaded."""


class InputError(Error, ValueError):
    """An argument cannot be used. The message names it."""


class ContextError(InputError):
    """The prompt is longer than the model's context."""


class EngineError(Error, RuntimeError):
    """The machine or the model failed, such as by running out of memory."""


BY_NAME = {kind.__name__: kind for kind in (Error, InputError, ContextError, EngineError)}
