import threading
from concurrent.futures import ThreadPoolExecutor

from paritywatch_workers.slots import Slots


def test_a_last_attempt_waits_until_it_is_alone():
    slots, entered = Slots(2), threading.Event()

    def enter(alone):
        with slots.taken(alone=alone):
            entered.set()

    with ThreadPoolExecutor() as pool:
        with slots.taken(alone=False):
            pool.submit(enter, False).result(30)
            entered.clear()
            pool.submit(enter, True)
            assert not entered.wait(0.2)
        assert entered.wait(30)
