import asyncio

import pytest

from vitrine.runtime.scheduler import cooperatively, pause, wait

pytestmark = pytest.mark.anyio


async def test_costly_work_takes_turns_and_cheap_work_does_not_queue():
    steps = []

    def costly(name):
        for _ in range(3):
            steps.append(name)
            pause()

    both = asyncio.gather(cooperatively(lambda: costly("a")), cooperatively(lambda: costly("b")))
    await asyncio.sleep(0)
    await cooperatively(lambda: steps.append("cheap"))
    await both
    assert steps == ["a", "b", "cheap", "a", "b", "a", "b"]


async def test_cancelling_ends_the_work():
    ended = []

    def endless():
        try:
            while True:
                pause()
        finally:
            ended.append(True)

    with pytest.raises(TimeoutError):
        await asyncio.wait_for(cooperatively(endless), 0.01)
    assert ended


async def test_work_may_await():
    done = asyncio.Event()
    asyncio.get_running_loop().call_later(0.01, done.set)
    assert await cooperatively(lambda: wait(done.wait()) or done.is_set())
