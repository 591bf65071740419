"""The console that every command prints to."""

import os
import signal

from rich.console import Console


class Output(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit from inside whichever task is printing. A signal ends the command in order."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())
        signal.raise_signal(signal.SIGTERM)
