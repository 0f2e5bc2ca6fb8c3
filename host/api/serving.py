"""Serve an experiment's simulated robot to other programs, in real time."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ...protocol.epuck import MODELS
from ...sim.cable import Cable
from ...sim.faults import Faults
from ...sim.firmware import EPuckFirmware
from ...sim.tcp_server import serve_tcp
from ..base.errors import InputError
from ..base.files import file_errors
from ..base.shutdown import Shutdown
from ..base.text import printable
from ..experiments import Experiment
from ..tether.simulated import make_firmware
from ..ui.refresh import has_screen, refreshing


async def serve(
    experiment: Experiment,
    faults: Faults,
    baud: int | None,
    link: Path | None,
    tcp_port: int | None,
    shutdown: Shutdown,
    epuck_model: str | None = None,
) -> None:
    """Until cancelled."""
    firmware = make_firmware(experiment, faults)
    name = firmware.name
    if epuck_model:
        if not isinstance(firmware, EPuckFirmware):
            raise InputError("--model is of an e-puck; add --set robot.profile=epuck")
        firmware.model = MODELS[epuck_model]
    cable = Cable(firmware, firmware.baud if baud is None else baud, experiment.seed)
    with ExitStack() as stack:
        if tcp_port is None:
            port = stack.enter_context(_pty(cable, baud is None, link))
        else:
            try:
                server = await serve_tcp(cable, tcp_port)
            except OSError as error:
                cause = os.strerror(error.errno or 0)
                raise InputError(f"cannot listen on port {tcp_port}: {cause}") from None
            stack.callback(server.close)
            port = f"socket://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        print(printable(f"A simulated {name} (seed {experiment.seed}) is on {port}"), flush=True)
        if has_screen():
            from ..ui.screen import Screen, make_console
            from ..ui.simulated_view import SimulatedRobotView

            screen = stack.enter_context(Screen(make_console()))
            view = SimulatedRobotView(cable, screen, port)
            stack.enter_context(refreshing(lambda: screen.show(view), shutdown, 0.1, 0.1))
            cable.on_tick = view.observe
        await cable.keep_time()


@contextmanager
def _pty(cable: Cable, follow_baud: bool, link: Path | None) -> Iterator[str]:
    if os.name != "posix":
        raise InputError("this system has no ptys; use --tcp PORT")
    from ...sim.pty_server import PtyServer

    def point_link(device: str) -> None:
        if link:
            with file_errors(link, "make the link"):
                if link.is_symlink():
                    link.unlink()
                link.symlink_to(device)

    # Before our pty exists: it may well take the number that a stale link points to.
    if link and link.exists():
        raise InputError(f"{link} already exists, and is left as it is; choose another name")
    server = PtyServer(cable, follow_baud, point_link)
    try:
        yield str(link or server.device)
    finally:
        with suppress(OSError):
            if link and link.readlink() == Path(server.device):
                link.unlink()
        server.close()
