"""What the parts of the benchmark share. Each part turns Settings into its results and a Markdown table."""

import json
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

Result = dict[str, Any]
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n"]


class Settings(NamedTuple):
    binaries: Path
    cpu_data: Path | None
    share_gpu: bool
    job_data: Path | None
    job_shapes: list[str]

    @property
    def program(self) -> Path:
        return self.binaries / "halfstep"

    def gpus(self) -> list[str]:
        return [gpu["name"] for gpu in json.loads(output_of(self.program, "info", "--json"))["gpus"]]

    def measure(self, requests: list[str]) -> list[Result]:
        """bench/main.cpp lists the requests."""
        return [json.loads(line) for line in output_of(self.binaries / "halfstep_bench", *requests).splitlines()]


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def table(header: list[str], rows: list[list[object]]) -> str:
    lines: list[list[Any]] = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)
