"""Every figure of docs/benchmarks.md, and of the pages that it points to, one script after another.

    python -m bench.all DATA PEER [WORD...]

With WORDs, only the commands that hold one of them. It takes an hour or more, on a machine that is otherwise
idle. It needs the test dependencies, the peers that docs/benchmarks.md lists, and root for the full disk and the image.
"""

import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMANDS = """
bench/whole_job.py {data} {peer} --noise
bench/speed.py {data} {peer} --every 4
bench/matrix_rate.py
bench/vad.py {data}
-m voxlane model import en {scratch}/fp32 --precision fp32
-m voxlane eval {data}/librispeech-clean/manifest.jsonl --no-hotwords --model {scratch}/fp32 --vad none
-m voxlane eval {data}/librispeech-other/manifest.jsonl --no-hotwords --model {scratch}/fp32 --vad none
-m voxlane eval {data}/librispeech-clean/manifest.jsonl --no-hotwords --model en
-m voxlane eval {data}/librispeech-other/manifest.jsonl --no-hotwords --model en
bench/parity.py {data} {scratch}/fp32
bench/resources.py {data}
-m bench.interfaces {data} clip call long hours files --features on
-m bench.platform_load kills
-m bench.platform_load disk
-m bench.platform_load fairness en
-m bench.platform_load ledger
-m bench.platform_load upload
-m bench.cluster_faults
-m bench.cluster_load ledger
-m bench.cluster_load gateway
-m bench.cluster_load cost {data}
-m bench.cluster_load cost {data} 24
-m bench.cluster_load spread {data}
bench/live_accuracy.py {data} zh
bench/live_accuracy.py {data} en
bench/chunks.py
-m bench.live_capacity --streams 10 26
-m bench.live_soak
bench/autoscaling.py
bench/image.py --debootstrap --model en
bench/search_accuracy.py {data} zh
bench/search_accuracy.py {data} en
bench/search_speed.py {data} zh
bench/search_speed.py {data} en
bench/lm_build.py {data} units
bench/lm_build.py {data} words
bench/punct.py {data}
bench/text_speed.py {data}
"""


def main(data, peer, *words):
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        places = {"data": Path(data).resolve(), "peer": Path(peer).resolve(), "scratch": scratch}
        for command in COMMANDS.strip().splitlines():
            if words and not any(word in command for word in words):
                continue
            arguments, started = [word.format(**places) for word in command.split()], time.monotonic()
            print(f"\n## python {shlex.join(arguments)}\n", flush=True)
            if subprocess.run([sys.executable, *arguments], cwd=Path(__file__).parents[1], check=False).returncode:
                failed.append(command)
            print(f"\n({time.monotonic() - started:.0f} s)", flush=True)
    return f"failed: {failed}" if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
