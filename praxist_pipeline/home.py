"""Where things lie under PRAX_HOME."""

import os
from dataclasses import dataclass
from pathlib import Path


def default_home() -> Path:
    return Path(os.environ.get("PRAX_HOME") or ".praxist").expanduser().resolve()


def partition_key(generation: int) -> str:
    # Zero-padded because a backfill sorts its keys as text.
    return f"gen_{generation:04d}"


def group_name(research: str) -> str:
    return research.replace("-", "_")


@dataclass(frozen=True)
class ResearchFolder:
    root: Path

    @classmethod
    def of(cls, home: Path, name: str) -> "ResearchFolder":
        return cls(home / "researches" / name)

    @property
    def home(self) -> Path:
        return self.root.parent.parent

    @property
    def task(self) -> Path:
        return self.root / "task"

    @property
    def baseline(self) -> Path:
        return self.root / "baseline"

    @property
    def documents(self) -> Path:
        return self.root / "documents"

    def blob(self, digest: str) -> Path:
        return self.root.joinpath("blobs", digest[:2], digest[2:])

    @property
    def work(self) -> Path:
        """Throwaway folders of running attempts."""
        return self.root / "work"

    @property
    def status(self) -> Path:
        return self.root / "orchestrator_status.json"

    @property
    def frontier_manifest(self) -> Path:
        return self.root / "frontier" / "frontier_manifest.json"

    def generation(self, number: int) -> Path:
        return self.root / f"gen_{number}"

    def marker(self, number: int) -> Path:
        return self.generation(number) / "generation_boundary.json"

    def result(self, result_id: str) -> Path:
        """Holds `output/`, `checkpoint/` and one folder of logs per attempt."""
        return self.root / "results" / result_id
