"""A server that answers in batches, and a load for it. It stands in for an inference server, and needs no GPU.

toy_server.py serve PORT BATCH        toy_server.py load PORT CONCURRENCY
"""

import asyncio
import statistics
import sys
import time

FIXED_S, EACH_S = 0.01, 0.0005
REQUESTS_A_CLIENT = 10


async def serve(port: int, batch: int) -> None:
    waiting: asyncio.Queue[asyncio.StreamWriter] = asyncio.Queue()

    async def take_requests(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while await reader.readline():
            waiting.put_nowait(writer)
        writer.close()

    async with await asyncio.start_server(take_requests, "127.0.0.1", port, backlog=1024):
        print("listening", flush=True)
        while True:
            writers = [await waiting.get()]
            writers += [waiting.get_nowait() for _ in range(min(batch - 1, waiting.qsize()))]
            await asyncio.sleep(FIXED_S + EACH_S * len(writers))
            for writer in writers:
                writer.write(b"\n")


async def load(port: int, concurrency: int) -> None:
    latencies = []

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for _ in range(REQUESTS_A_CLIENT):
            sent = time.perf_counter()
            writer.write(b"\n")
            await reader.readexactly(1)
            latencies.append(time.perf_counter() - sent)
        writer.close()

    started = time.perf_counter()
    await asyncio.gather(*(client() for _ in range(concurrency)))
    rate, p99_s = len(latencies) / (time.perf_counter() - started), statistics.quantiles(latencies, n=100)[-1]
    print(f"rate={rate:.1f} p99={1000 * p99_s:.2f}")


role, *numbers = sys.argv[1:]
asyncio.run({"serve": serve, "load": load}[role](*map(int, numbers)))
