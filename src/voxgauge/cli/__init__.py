"""The `voxgauge` command. `main` takes the arguments and returns the exit code.

Each subcommand imports what it needs when it runs, so that `--help` answers at once.
"""

import gc
import pkgutil
import re
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module

from cyclopts import CycloptsError

from voxgauge.cli.shared import BAD_INPUT, INTERRUPTED, RUN_FAILED, app, print_lines
from voxgauge.errors import InputError, RunError
from voxgauge.streams import tolerant_output

__all__ = ["app", "main"]

_CONDITION_START = re.compile(r"\s*\w+\s*[<>]")

# Importing a module of this package registers its subcommands with `app`.
for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def _with_each_condition_flagged(arguments: Sequence[str]) -> list[str]:
    """Rewrite `--require a<1 b>2` as `--require a<1 --require b>2`.

    So the option takes several conditions, but not a manifest or a run that follows them.
    """
    flagged: list[str] = []
    for word in arguments:
        follows_a_condition = len(flagged) >= 2 and flagged[-2] == "--require"
        if follows_a_condition and _CONDITION_START.match(word):
            flagged.append("--require")
        flagged.append(word)
    return flagged


@tolerant_output()
def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit code. The default arguments are the program's own."""
    if arguments is None:
        arguments = sys.argv[1:]
    # A large run holds millions of small objects, so collecting garbage less often saves time.
    gc.set_threshold(100_000)
    try:
        return int(app(_with_each_condition_flagged(arguments), exit_on_error=False) or 0)
    except CycloptsError:  # The parser has already printed its message.
        return BAD_INPUT
    except (InputError, RunError) as error:
        print_lines(*f"voxgauge: {error}".split("\n"), to_stderr=True)
        return BAD_INPUT if isinstance(error, InputError) else RUN_FAILED
    except KeyboardInterrupt:
        print("\nvoxgauge: interrupted. Run the same command again to continue.", file=sys.stderr)
        return INTERRUPTED
    except Exception:  # noqa: BLE001
        # This is a bug. Python's own exit code for it is 1, which here means that a gate failed.
        traceback.print_exc()
        return RUN_FAILED
