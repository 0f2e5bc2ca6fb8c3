"""A worker on this machine. Jobs come on standard input, and it ends when that closes."""

import os
import pickle
import queue
import threading
from contextlib import suppress

from ..base.errors import KhevoError
from .jobs import do_job


def serve() -> None:
    # What a user's function prints or reads must stay out of the two pipes.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    jobs: queue.SimpleQueue[tuple[str, bytes]] = queue.SimpleQueue()

    def listen() -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                jobs.put(pickle.load(incoming))
        os._exit(0)  # at once, even in the middle of a run

    threading.Thread(target=listen, daemon=True).start()
    with suppress(BrokenPipeError), outgoing:
        while True:
            try:
                answer = pickle.dumps(do_job(*jobs.get()))
            except KhevoError as error:
                answer = pickle.dumps(error)
            outgoing.write(answer)
            outgoing.flush()


if __name__ == "__main__":
    serve()
