"""Put a cable's end on a socket, for one host at a time."""

import asyncio
from contextlib import suppress

from .cable import READ_BYTES, Cable


async def serve_stream(
    cable: Cable, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    cable.attach(lambda data: None if writer.is_closing() else writer.write(data))
    try:
        with suppress(ConnectionError):
            while data := await reader.read(READ_BYTES):
                cable.receive(data)
                await writer.drain()
                if cable.wait_seconds:
                    await asyncio.sleep(cable.wait_seconds)
            await asyncio.sleep(cable.busy_seconds)  # a host may stop talking and still listen
    finally:
        cable.attach(None)
        writer.close()


async def serve_tcp(cable: Cable, port: int) -> asyncio.Server:
    """Listen on loopback only. A second host waits until the first has gone."""
    turn = asyncio.Lock()

    async def host_connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.CancelledError):  # Python 3.11 would log it at shutdown
            async with turn:
                await serve_stream(cable, reader, writer)

    return await asyncio.start_server(host_connected, "127.0.0.1", port)
