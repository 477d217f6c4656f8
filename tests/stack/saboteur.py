"""The `voxlane` command, with faults at moments that no signal from outside could hit.

A job's metadata `{"speech": "freeze"}` strikes the worker of that topic just before it stores its first object.
`freeze` and `slow` strike once for each job, and `die` always. While DATA/twice exists, every message is sent twice.
"""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

SABOTEUR = [sys.executable, "-P", __file__]


def sabotage():
    from voxlane.services.common.kafka.bus import KafkaBus
    from voxlane.services.common.worker import Work

    data, store, send = Path(os.environ["VOXLANE_DATA"]), Work.store, KafkaBus.send

    def struck_store(work, *arguments, **settings):
        fault = work.job.labels.get(work.message.topic)
        if fault == "die":
            os._exit(1)
        if fault:
            with suppress(FileExistsError):
                (data / work.job.id).touch(exist_ok=False)
                if fault == "freeze":
                    os.kill(os.getpid(), signal.SIGSTOP)
                time.sleep(float(work.job.labels.get("seconds", 0)))
        return store(work, *arguments, **settings)

    Work.store = struck_store
    KafkaBus.send = lambda bus, *messages: send(bus, *messages * (1 + (data / "twice").exists()))


if __name__ == "__main__":
    from voxlane.cli import main

    sabotage()
    main()
