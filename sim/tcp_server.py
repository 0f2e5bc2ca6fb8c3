"""Put a cable's end on a socket, for one host at a time."""

import asyncio
from contextlib import suppress

from .cable import READ_BYTES, Cable

MAX_UNREAD_BYTES = 2**20  # a host that does not read loses bytes, as on a real port


async def serve_stream(
    cable: Cable, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    def send(data: bytes) -> None:
        if not writer.is_closing() and writer.transport.get_write_buffer_size() < MAX_UNREAD_BYTES:
            writer.write(data)

    cable.attach(send)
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
