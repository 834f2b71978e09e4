"""The errors that bitflume raises on purpose. The command line prints them without a traceback."""


class BitflumeError(Exception):
    """Base of every error whose message is written for the user."""


class InputError(BitflumeError, ValueError):
    """A file, array or argument cannot be used; the message names the cause."""


class ParameterError(InputError):
    """A block was given parameters that it cannot be built with."""


class ToolError(BitflumeError, RuntimeError):
    """A simulator, compiler or synthesiser is missing or failed."""


class DeviceError(BitflumeError, RuntimeError):
    """The device reported an error, broke a bus rule or hung."""
